//! A small shop that runs until it is stopped, with the admin page and Prometheus on loopback.
//!
//! ```sh
//! cargo run -p metertree-examples --features inspect --example inspect
//! ```
//!
//! Open <http://127.0.0.1:8778/>, or fetch <http://127.0.0.1:9249/metrics>. With `INSPECT_TOKEN`
//! set, the page can make the bank slower and restock the shelves. For the last 45 s of each minute,
//! the bookkeeper is stuck behind the auditor.

use std::collections::hash_map::RandomState;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use metertree::admin::{ManagedObject, Operation, Registration};
use metertree::{Counter, Error, Family, Gauge, Histogram, Metrics, Registry, ReporterConfig};
use metertree::{counted, metered, timed};

static BANK_DELAY_MS: AtomicU64 = AtomicU64::new(8);
static STOCK: AtomicU64 = AtomicU64::new(1_000_000);
static LEDGER: Mutex<()> = Mutex::new(());

#[derive(Metrics)]
#[metrics(group = "orders")]
struct Orders {
    /// Orders that were paid for.
    #[metric(labels(country))]
    placed: Family<Counter>,
    /// The size of an order as it arrives.
    #[metric(unit = "bytes")]
    size: Histogram,
    /// Items on the shelves.
    stock: Gauge,
}

fn random_below(limit: u64) -> u64 {
    RandomState::new().hash_one(()) % limit
}

/// Usually takes about `micros`, and now and then three times as long.
fn work(micros: u64) {
    let factor = if random_below(30) == 0 { 3 } else { 1 };
    thread::sleep(Duration::from_micros(
        factor * (micros / 2 + random_below(micros + 1)),
    ));
}

#[counted(name = "shop.validate")]
fn validate(items: u64) -> Result<(), &'static str> {
    if items == 0 {
        Err("the cart is empty")
    } else {
        Ok(())
    }
}

#[timed(name = "shop.db.load", labels(table = table))]
fn load(table: &str) {
    work(if table == "stock" { 900 } else { 250 });
}

#[timed(name = "shop.price")]
fn price(items: u64) {
    load("stock");
    work(100 * items);
}

#[timed(name = "shop.bank.charge", keep(order))]
fn charge(order: u64) -> Result<(), &'static str> {
    work(BANK_DELAY_MS.load(Relaxed) * 1_000);
    if random_below(40) == 0 {
        Err("the card was declined")
    } else {
        Ok(())
    }
}

#[metered(name = "shop.checkout", keep(order, items))]
fn checkout(order: u64, items: u64) -> Result<(), &'static str> {
    validate(items)?;
    load("user");
    price(items);
    charge(order)
}

#[timed(name = "shop.ledger.lock")]
fn lock_ledger() -> MutexGuard<'static, ()> {
    LEDGER.lock().unwrap()
}

#[timed(name = "shop.ledger.post")]
fn post_to_ledger() {
    load("orders");
    let _ledger = lock_ledger();
    work(20_000);
}

fn bookkeeper() {
    loop {
        post_to_ledger();
        work(5_000);
    }
}

fn auditor() {
    loop {
        thread::sleep(Duration::from_secs(15));
        let _ledger = LEDGER.lock().unwrap();
        thread::sleep(Duration::from_secs(45));
    }
}

fn customer() {
    let orders = Orders::global();
    loop {
        let items = random_below(60);
        orders.size.record(200 + 90 * items);
        if checkout(100_000 + random_below(900_000), items).is_ok() {
            let country = ["de", "fr", "jp", "us", "us"][random_below(5) as usize];
            orders.placed.with(country).inc();
            let _ = STOCK.fetch_update(Relaxed, Relaxed, |stock| stock.checked_sub(1));
            orders.stock.set(STOCK.load(Relaxed));
        }
        work(10_000);
    }
}

fn register_objects(registry: &Registry) -> Result<[Registration; 2], Error> {
    let set_delay = |millis| {
        if millis > 1_000 {
            return Err(Error::new("no bank is slower than 1000 ms"));
        }
        BANK_DELAY_MS.store(millis, Relaxed);
        Ok(())
    };
    let bank = ManagedObject::new("shop:type=Bank")
        .help("Where cards are charged.")
        .attribute("Region", "Where it runs.", || "eu-west")
        .writable(
            "DelayMillis",
            "Its usual delay.",
            || BANK_DELAY_MS.load(Relaxed),
            set_delay,
        );

    let restock = Operation::new(
        "restock",
        "Adds items, and gives the new stock.",
        |arguments| {
            let items = arguments.get::<u32>("items")?.into();
            Ok(STOCK.fetch_add(items, Relaxed) + items)
        },
    );
    let shelves = ManagedObject::new("shop:type=Shelves")
        .help("What there is to sell.")
        .attribute("Stock", "Items on the shelves.", || STOCK.load(Relaxed))
        .operation(restock.parameter::<u32>("items"));
    Ok([bank.register(registry)?, shelves.register(registry)?])
}

fn main() -> Result<(), Error> {
    let mut admin = ReporterConfig::new("admin", "admin").interval(Duration::from_secs(1));
    if let Ok(token) = std::env::var("INSPECT_TOKEN") {
        admin = admin.set("token", token);
    }
    let scrape = ReporterConfig::new("scrape", "prometheus");
    let _reporting = metertree::builder()
        .reporter(admin)
        .reporter(scrape)
        .env()
        .start()?;
    let _objects = register_objects(Registry::global())?;

    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(customer);
        }
        scope.spawn(bookkeeper);
        scope.spawn(auditor);
    });
    Ok(())
}
