//! The main job, built by `.ci/outside` as a crate that depends on nothing but metertree.

use std::io;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use metertree::{Counter, Family, Gauge, Histogram, Metrics, Timer, counted, metered, timed};

struct Order(u32);
struct Invalid;
struct Row;
struct Cart;
struct Receipt;
struct Error;

#[counted]
fn validate(order: &Order) -> Result<(), Invalid> {
    if order.0 == 0 { Err(Invalid) } else { Ok(()) }
}

#[timed(labels(table = table))]
fn load(table: &str, id: u64) -> io::Result<Row> {
    if id > 0 { Ok(Row) } else { Err(io::Error::other(format!("no row {id} in {table}"))) }
}

#[metered(name = "checkout")]
async fn checkout(cart: Cart) -> Result<Receipt, Error> {
    let Cart = cart;
    Ok(Receipt)
}

#[derive(Metrics)]
#[metrics(group = "cache")]
struct CacheMetrics {
    /// Lookups served from memory.
    hits: Counter,
    entries: Gauge,
    #[metric(unit = "bytes")]
    entry_size: Histogram,
    refill: Timer,
    #[metric(labels(topic), max_series = 500)]
    puts: Family<Counter>,
}

fn main() -> Result<(), metertree::Error> {
    let _reporting = metertree::start()?;
    let cache = CacheMetrics::global();
    cache.hits.inc();
    cache.entries.set(12);
    cache.entry_size.record(4096);
    cache.refill.record(Duration::from_millis(3));
    cache.puts.with("orders").add(3);

    assert_eq!((0..3).filter(|id| validate(&Order(*id)).is_ok()).count(), 2);
    assert!(load("user", 1).is_ok() && load("user", 2).is_ok());
    assert!(pin!(checkout(Cart)).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    Ok(())
}
