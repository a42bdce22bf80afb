//! An axum service with everything switched on: annotated handlers, a struct of metrics, the tower
//! layer, the log report, Prometheus, the admin page and alarms.
//!
//! ```text
//! cargo run -p metertree-examples --features service --example service -- [--no-metrics] [PORT PROMETHEUS_PORT ADMIN_PORT]
//! ```
//!
//! It listens on 127.0.0.1 until Ctrl-C or SIGTERM. Try `/items/7`, and `/slow` a few times to
//! raise an alarm. The `load` example puts it under load. `METERTREE_ALARMS_FILE` adds a
//! file of rules.

use std::error::Error;
use std::net::Ipv4Addr;
use std::time::Duration;

use axum::Router;
use axum::extract::{MatchedPath, Path};
use axum::http::StatusCode;
use axum::routing::{get, post};
use metertree::alarm::{Alarms, Rule};
use metertree::tower::MetricsLayer;
use metertree::{Counter, Family, Histogram, Metrics, Reporting, metered, timed};

#[derive(Metrics)]
#[metrics(group = "shop")]
struct ShopMetrics {
    /// Orders taken.
    #[metric(labels(department))]
    orders: Family<Counter>,
    /// The price of each order.
    #[metric(unit = "cents")]
    order_value: Histogram,
}

#[timed(name = "shop.show_item")]
async fn show_item(Path(id): Path<u64>) -> Result<String, StatusCode> {
    Ok(Item::find(id)?.to_string())
}

#[metered(name = "shop.order_item")]
async fn order_item(Path(id): Path<u64>) -> Result<String, StatusCode> {
    let item = Item::find(id)?;
    let metrics = ShopMetrics::global();
    metrics.orders.with(item.department).inc();
    metrics.order_value.record(item.cents);
    Ok(item.to_string())
}

async fn slow() {
    tokio::time::sleep(Duration::from_millis(1100)).await;
}

async fn broken() -> StatusCode {
    StatusCode::INTERNAL_SERVER_ERROR
}

fn measured_shop() -> Router {
    Router::new()
        .route("/items/{id}", get(show_item))
        .route("/items/{id}/orders", post(order_item))
        .route("/slow", get(slow))
        .route("/broken", get(broken))
        .layer(
            MetricsLayer::http_server()
                .route(MatchedPath::as_str)
                .calls("shop"),
        )
}

/// The same replies without any measuring, to compare throughput with.
fn bare_shop() -> Router {
    let item = async |Path(id)| Item::find(id).map(|item| item.to_string());
    Router::new()
        .route("/items/{id}", get(item))
        .route("/items/{id}/orders", post(item))
        .route("/slow", get(slow))
        .route("/broken", get(broken))
}

fn start_reporting(prometheus_port: u16, admin_port: u16) -> Result<Reporting, metertree::Error> {
    metertree::process::register(&metertree::root());
    metertree::tokio_runtime::register(&metertree::root(), &tokio::runtime::Handle::current());
    let slow_endpoint = Rule::threshold("slow_endpoint_rule", "endpoint_resp_time", ">", "250ms")
        .period(3)
        .message("{name} takes more than 250 ms");
    metertree::builder()
        .set("metrics.reporter.log.type", "log")
        .set("metrics.reporter.log.interval", "10 s")
        .set("metrics.reporter.scrape.type", "prometheus")
        .set("metrics.reporter.scrape.port", prometheus_port)
        .set("metrics.reporter.admin.type", "admin")
        .set("metrics.reporter.admin.port", admin_port)
        .alarms(
            Alarms::new()
                .bucket(Duration::from_secs(2))
                .rule(slow_endpoint),
        )
        .env()
        .start()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let measured = arguments.next_if_eq("--no-metrics").is_none();
    let mut port = |default| match arguments.next() {
        Some(text) => text.parse().map_err(|_| format!("{text} is not a port")),
        None => Ok::<u16, _>(default),
    };
    let (shop_port, prometheus_port, admin_port) = (port(3000)?, port(9249)?, port(8778)?);

    let reporting = measured
        .then(|| start_reporting(prometheus_port, admin_port))
        .transpose()?;
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, shop_port)).await?;
    println!("shop: http://{}/items/7", listener.local_addr()?);
    let shop = if measured {
        measured_shop()
    } else {
        bare_shop()
    };
    axum::serve(listener, shop)
        .with_graceful_shutdown(stop_signal())
        .await?;
    // The last request has been answered, so the last report holds them all.
    Ok(reporting.map_or(Ok(()), Reporting::shutdown)?)
}

async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
    }
    let _ = tokio::signal::ctrl_c().await;
}

struct Item {
    department: &'static str,
    cents: u64,
}

impl Item {
    fn find(id: u64) -> Result<Self, StatusCode> {
        let department = match id {
            0..60 => "books",
            60..100 => "games",
            _ => return Err(StatusCode::NOT_FOUND),
        };
        Ok(Self {
            department,
            cents: 499 + 50 * id,
        })
    }
}

impl std::fmt::Display for Item {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "{}: {} cents", self.department, self.cents)
    }
}
