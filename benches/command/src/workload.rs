//! `workload PATH` handles requests for a second. A build with `SLOWER=price`, `render` or
//! `checkout` in its environment has a fifth more work in that function.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use fastrand::Rng;
use metertree::{ReporterConfig, timed};

/// How much of its input a function works on.
fn share(function: &str, input: usize) -> usize {
    match option_env!("SLOWER") {
        Some(slower) if slower == function => input,
        _ => input * 5 / 6,
    }
}

#[timed]
fn request(random: &mut Rng) {
    let words = parse(random);
    checkout(&words);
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
fn checkout(words: &[u64]) {
    let words = &words[..share("checkout", words.len())];
    black_box(words.iter().collect::<BTreeSet<_>>());
    black_box(price(black_box(24_000)));
}

#[timed]
fn price(items: usize) -> u64 {
    (0..share("price", items) as u64).fold(1, |hash, item| {
        (hash ^ item).wrapping_mul(0x100_0000_01b3).rotate_left(5)
    })
}

#[timed]
fn render(words: &[u64]) -> String {
    let words = &words[..share("render", words.len())];
    words.iter().map(u64::to_string).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: workload PATH".into());
    };
    let reporter = ReporterConfig::new("file", "log").interval(Duration::from_millis(50));
    let _reporting = metertree::builder()
        .reporter(reporter.set("format", "json").set("path", path))
        .start()?;
    let (mut random, start) = (Rng::new(), Instant::now());
    while start.elapsed() < Duration::from_secs(1) {
        request(&mut random);
    }
    Ok(())
}
