use metertree::{Counter, Metrics};

#[derive(Metrics)]
struct Cache {
    hits: Counter,
    #[metric(name = "hits")]
    lookups: Counter,
}

fn main() {
    Cache::global().hits.inc();
}
