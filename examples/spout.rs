//! A Storm spout's call count and time cost, logged each second with system metrics hidden.
//!
//! Run it with `cargo run --example spout`.

use std::thread;
use std::time::{Duration, Instant};

use metertree::{Counter, Family, Mean, Metrics, Reduced, ReporterConfig, Timer};

#[derive(Metrics)]
struct SpoutMetrics {
    #[metric(name = "spout call count")]
    calls: Counter,
    /// Count, minimum, maximum and mean of `next_tuple`.
    #[metric(name = "spout time cost")]
    time_cost: Timer,
    /// Storm's `MultiCountMetric`.
    #[metric(labels(stream))]
    emitted: Family<Counter>,
    /// Storm's `ReducedMetric` with a `MeanReducer`.
    mean_length: Reduced<Mean>,
    /// Storm's own metrics start with two underscores.
    #[metric(name = "__ack-count")]
    acks: Counter,
}

struct SentenceSpout {
    metrics: SpoutMetrics,
    next: usize,
}

impl SentenceSpout {
    const SENTENCES: [&str; 3] = [
        "the cow jumped over the moon",
        "four score and seven years ago",
        "snow white",
    ];

    fn next_tuple(&mut self) {
        let _timing = self.metrics.time_cost.start();

        let sentence = Self::SENTENCES[self.next % Self::SENTENCES.len()];
        self.next += 1;
        // Stands for the wait on a message queue.
        thread::sleep(Duration::from_millis(sentence.len() as u64));

        self.metrics
            .emitted
            .with(if sentence.len() > 20 { "long" } else { "short" })
            .inc();
        self.metrics.mean_length.record(sentence.len() as f64);
        self.metrics.acks.inc();
        self.metrics.calls.inc();
    }
}

fn main() -> Result<(), metertree::Error> {
    let consumer = ReporterConfig::new("consumer", "log")
        .set("format", "storm")
        .interval(Duration::from_secs(1))
        .hide_system_series();
    let _reporting = metertree::builder()
        .set("metrics.task.port", 6700)
        .set("metrics.task.id", 4)
        .reporter(consumer)
        .start()?;

    let mut spout = SentenceSpout {
        metrics: SpoutMetrics::register(&metertree::root()),
        next: 0,
    };
    let started = Instant::now();
    while started.elapsed() < Duration::from_millis(3500) {
        spout.next_tuple();
    }
    Ok(())
}
