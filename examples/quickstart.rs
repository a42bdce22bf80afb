//! A small shop that prints a report each second, for three seconds.
//!
//! ```text
//! cargo run --example quickstart
//! ```

use std::thread::sleep;
use std::time::{Duration, Instant};

use metertree::{Counter, Histogram, Metrics, counted, metered, timed};

#[derive(Metrics)]
#[metrics(group = "shop")]
struct Shop {
    /// Items in orders that went through.
    items_sold: Counter,
    /// The size of each receipt.
    #[metric(unit = "bytes")]
    receipt_size: Histogram,
}

struct EmptyCart;

#[counted]
fn validate(items: u64) -> Result<(), EmptyCart> {
    if items == 0 { Err(EmptyCart) } else { Ok(()) }
}

#[timed(labels(table = table))]
fn load(table: &str, rows: u64) {
    sleep(Duration::from_micros(300 * rows));
}

#[metered(name = "shop.checkout")]
fn checkout(items: u64) -> Result<String, EmptyCart> {
    validate(items)?;
    load("user", 1);
    load("item", items);
    Ok("1 x tea\n".repeat(items as usize))
}

fn main() -> Result<(), metertree::Error> {
    // `metertree::start()` is the same with a report a minute. Either reads METERTREE_CONFIG.
    metertree::builder()
        .interval(Duration::from_secs(1))
        .env()
        .start()?
        .until_exit();

    let shop = Shop::global();
    let opened = Instant::now();
    let carts = (0..20)
        .cycle()
        .take_while(|_| opened.elapsed() < Duration::from_millis(2_800));
    for items in carts {
        if let Ok(receipt) = checkout(items) {
            shop.items_sold.add(items);
            shop.receipt_size.record(receipt.len() as u64);
        }
    }
    Ok(()) // The last part of a second is reported at exit.
}
