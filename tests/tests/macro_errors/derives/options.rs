use metertree::{Counter, Family, Gauge, Metrics};

#[derive(Metrics)]
#[metrics(gruop = "cache", labels(region))]
struct Cache {
    #[metric(units = "bytes")]
    unknown: Gauge,
    #[metric(unit = "bytes", unit = "bits")]
    repeated: Gauge,
    #[metric(interval = 60)]
    ill_typed: Counter,
    #[metric(name = "hits.")]
    invalid_name: Counter,
    #[metric(labels(topic, host = hostname()))]
    not_constant: Family<Counter>,
    #[metric(max_series = 10)]
    not_a_family: Counter,
    #[metrics(name = "misses")]
    wrong_attribute: Counter,
}

fn main() {
    Cache::global().unknown.set(1);
}
