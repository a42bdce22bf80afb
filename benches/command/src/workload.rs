//! `workload PATH PERCENT` handles requests for a second, with so much more work in `price`.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use fastrand::Rng;
use metertree::{ReporterConfig, timed};

#[timed]
fn request(random: &mut Rng, items: u64) {
    let words = parse(random);
    checkout(&words, items);
    black_box(render(&words));
}

#[timed]
fn parse(random: &mut Rng) -> Vec<u64> {
    let mut words: Vec<_> = (0..random.usize(500..1500))
        .map(|_| random.u64(..))
        .collect();
    words.sort_unstable();
    words
}

#[timed]
fn checkout(words: &[u64], items: u64) {
    black_box(words.iter().collect::<BTreeSet<_>>());
    black_box(price(items));
}

#[timed]
fn price(items: u64) -> u64 {
    (0..items).fold(1, |hash, item| {
        (hash ^ item).wrapping_mul(0x100_0000_01b3).rotate_left(5)
    })
}

#[timed]
fn render(words: &[u64]) -> String {
    words.iter().map(u64::to_string).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, percent] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: workload PATH PERCENT".into());
    };
    let items = 200 * (100 + percent.parse::<u64>()?);
    let reporter = ReporterConfig::new("file", "log").interval(Duration::from_millis(50));
    let _reporting = metertree::builder()
        .reporter(reporter.set("format", "json").set("path", path))
        .start()?;
    let (mut random, start) = (Rng::new(), Instant::now());
    while start.elapsed() < Duration::from_secs(1) {
        request(&mut random, items);
    }
    Ok(())
}
