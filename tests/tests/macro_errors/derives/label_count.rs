use metertree::{Counter, Family, Metrics};

#[derive(Metrics)]
struct Queue {
    #[metric(labels(topic, group))]
    too_many: Family<Counter>,
    #[metric(labels(topic))]
    too_few: Family<Counter, 2>,
    none: Family<Counter>,
    #[metric(labels(topic))]
    not_a_family: Counter,
}

fn main() {
    Queue::global().none.with("orders").inc();
}
