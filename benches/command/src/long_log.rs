//! `long-log PATH MEGABYTES` has a real reporter write that much of a service's log.

use std::error::Error;
use std::hint::black_box;
use std::time::Duration;
use std::{env, fs};

use metertree::{ManualClock, Registry, ReporterConfig, timed};

const MINUTE: Duration = Duration::from_secs(60);

#[timed(labels(route), keep(order))]
fn handle(route: u8, order: u32) {
    load(route % 5, order);
}

#[timed(labels(table))]
fn load(table: u8, order: u32) {
    (0..order % 64).for_each(|step| _ = black_box((table, step)));
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, megabytes] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: long-log PATH MEGABYTES".into());
    };
    let bytes = megabytes.parse::<u64>()? * 1_000_000;
    let clock = ManualClock::new();
    Registry::set_global_clock(clock.clock())?;
    let reporter = ReporterConfig::new("file", "log")
        .interval(MINUTE)
        .set("format", "json");
    let mut pipeline = metertree::builder()
        .reporter(reporter.set("path", path).set("rotate.size", 0))
        .manual()?;

    let root = metertree::root();
    let timers: Vec<_> = (0..40)
        .map(|at| root.timer(format!("shop.step_{at}")))
        .collect();
    let counters: Vec<_> = (0..20)
        .map(|at| root.counter(format!("shop.events_{at}")))
        .collect();
    let gauges: Vec<_> = (0..10)
        .map(|at| root.gauge(format!("shop.level_{at}")))
        .collect();
    let mut random = fastrand::Rng::with_seed(15);
    while fs::metadata(path).map_or(0, |file| file.len()) < bytes {
        // From 8 to 1,024 calls a minute, in a bell over two powers of ten.
        for (at, timer) in timers.iter().enumerate() {
            for _ in 0..8 << (at % 8) {
                let seconds = 1e-3 * 10_f64.powf(random.f64() + random.f64());
                timer.record(Duration::from_secs_f64(seconds));
            }
        }
        (0..1000).for_each(|_| handle(random.u8(..15), random.u32(..)));
        counters
            .iter()
            .for_each(|counter| counter.add(random.u64(..1000)));
        gauges.iter().for_each(|gauge| gauge.set(random.f64()));
        clock.advance(MINUTE);
        pipeline.tick(clock.now());
    }
    Ok(())
}
