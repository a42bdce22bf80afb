//! Measured code in a WebAssembly module, which has no clock and no threads. The host asks for
//! the counts when it wants them.
//!
//! ```sh
//! cargo build --example wasm --target wasm32-unknown-unknown
//! node examples/wasm/run.mjs target/wasm32-unknown-unknown/debug/examples/wasm.wasm
//! ```

use std::ffi::{CString, c_char};
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use metertree::{Counter, Family, Gauge, Histogram, Meter, Metrics, Timer};
use metertree::{counted, metered, time, timed};

#[derive(Metrics)]
#[metrics(group = "shop")]
struct Shop {
    #[metric(labels(item), expire_after = Duration::from_secs(600))]
    sold: Family<Counter>,
    stock: Gauge,
    #[metric(windows)]
    basket: Histogram,
    visits: Meter,
    frame: Timer,
}

#[counted]
fn validate(quantity: &str) -> Result<u64, std::num::ParseIntError> {
    quantity.parse()
}

#[timed(labels(item))]
fn price(item: &str, quantity: u64) -> u64 {
    time!("lookup", item.len() as u64) * quantity
}

#[metered]
async fn checkout(item: &str, quantity: &str) -> Result<u64, std::num::ParseIntError> {
    let (shop, quantity) = (Shop::global(), validate(quantity)?);
    shop.sold.with(item).add(quantity);
    shop.basket.record(quantity);
    Ok(price(item, quantity))
}

/// Serves some orders, and gives a line for each series.
#[allow(unsafe_code, reason = "an export needs a fixed name")]
#[unsafe(no_mangle)]
pub extern "C" fn run() -> *mut c_char {
    // This is the line that a native build needs. Here it starts nothing.
    let reporting = metertree::start().expect("the default configuration is valid");

    let shop = Shop::global();
    shop.stock.set(7);
    for quantity in ["1", "2", "many"].repeat(100) {
        shop.visits.inc();
        let order = pin!(checkout("tea", quantity));
        let _ = shop
            .frame
            .time(|| order.poll(&mut Context::from_waker(Waker::noop())));
    }
    // `time` above had no clock to read, but a duration from the host can be recorded.
    shop.frame.record(Duration::from_millis(16));
    let _ = reporting.flush();
    drop(reporting);

    let snapshot = metertree::snapshot();
    let lines = snapshot.iter().map(|series| {
        let total = series.total();
        let mut line = series.id().to_string();
        line.extend(total.count().map(|count| format!(" count={count}")));
        line.extend(
            total
                .calls()
                .map(|calls| format!(" errors={}", calls.errors())),
        );
        line.extend(
            total
                .distribution()
                .map(|values| format!(" max={}", values.max())),
        );
        line.extend(total.datum().map(|value| format!(" value={value}")));
        line + "\n"
    });
    CString::new(String::from_iter(lines))
        .unwrap_or_default()
        .into_raw()
}
