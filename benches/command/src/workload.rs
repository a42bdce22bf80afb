//! `workload PATH FUNCTION` handles requests for a second, with a fifth more work in that function:
//! `price`, `render`, `checkout`, or `none`.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use fastrand::Rng;
use metertree::{ReporterConfig, timed};

/// How many sixths of its input each function works on.
struct Sixths {
    price: usize,
    render: usize,
    checkout: usize,
}

#[timed]
fn request(random: &mut Rng, sixths: &Sixths) {
    let words = parse(random);
    checkout(&words, sixths);
    black_box(render(&words[..words.len() * sixths.render / 6]));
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
fn checkout(words: &[u64], sixths: &Sixths) {
    black_box(
        words[..words.len() * sixths.checkout / 6]
            .iter()
            .collect::<BTreeSet<_>>(),
    );
    black_box(price(4000 * sixths.price as u64));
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
    let [_, path, slower] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: workload PATH FUNCTION".into());
    };
    let [price, render, checkout] =
        ["price", "render", "checkout"].map(|name| if name == slower { 6 } else { 5 });
    let sixths = Sixths {
        price,
        render,
        checkout,
    };
    let reporter = ReporterConfig::new("file", "log").interval(Duration::from_millis(50));
    let _reporting = metertree::builder()
        .reporter(reporter.set("format", "json").set("path", path))
        .start()?;
    let (mut random, start) = (Rng::new(), Instant::now());
    while start.elapsed() < Duration::from_secs(1) {
        request(&mut random, &sixths);
    }
    Ok(())
}
