use metertree::{Counter, Metrics};

#[derive(Metrics)]
struct Cache {
    hits: Counter,
    misses: u64,
}

fn main() {
    Cache::global().hits.inc();
}
