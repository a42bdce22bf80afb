//! A service with four faults, each of which its report shows: a slow callee, a blocked executor,
//! a hung call and one slow customer.
//!
//! ```text
//! cargo run --example on_call --features on-call
//! ```

use std::time::{Duration, Instant};

use metertree::timed;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::sleep;

static STOCK: Mutex<()> = Mutex::const_new(());

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[timed(name = "shop.checkout")]
async fn checkout(order: u64, customer: &str) {
    load_cart().await;
    charge(order, customer).await;
    if order.is_multiple_of(20) {
        render_receipt().await;
    }
}

/// The slow callee: most of a checkout's time is here.
#[timed(name = "db.load_cart")]
async fn load_cart() {
    sleep(ms(120)).await;
}

/// One customer's bank is slow.
#[timed(name = "bank.charge", keep(order, customer))]
async fn charge(order: u64, customer: &str) {
    sleep(ms(if customer == "c-19" { 700 } else { 5 })).await;
}

/// It computes without yielding, so every other task waits.
#[timed(name = "shop.render_receipt")]
async fn render_receipt() {
    let started = Instant::now();
    while started.elapsed() < ms(150) {}
}

/// It asks for a lock that it holds already.
#[timed(name = "shop.restock")]
async fn restock() {
    let _counting = STOCK.lock().await;
    lock_stock().await;
}

#[timed(name = "db.lock_stock")]
async fn lock_stock() {
    drop(STOCK.lock().await);
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), metertree::Error> {
    tokio::spawn(restock());
    sleep(ms(100)).await;
    let reporting = metertree::builder().interval(ms(2_500)).env().start()?;
    let report_is_out = sleep(ms(2_600));

    let mut checkouts = JoinSet::new();
    for order in 1..=60 {
        checkouts.spawn(async move { checkout(order, &format!("c-{}", order % 50)).await });
        sleep(ms(25)).await;
    }
    checkouts.join_all().await;
    report_is_out.await;
    reporting.shutdown()
}
