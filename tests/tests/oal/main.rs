//! Aggregation rules, from statement to series.
#![cfg(feature = "oal")]

mod allocation;
mod buckets;
mod language;
mod limits;
mod readers;
mod stock;

use std::time::Duration;

use metertree::data::Value;
use metertree::{ManualClock, Reader, Registry};

const MINUTE: Duration = Duration::from_secs(60);

/// A private registry on a manual clock, and a reader of it.
struct Bench {
    clock: ManualClock,
    registry: Registry,
    reader: Reader,
}

impl Bench {
    fn new() -> Self {
        let clock = ManualClock::new();
        let registry = Registry::with_clock(clock.clock());
        Self {
            clock,
            reader: registry.reader(),
            registry,
        }
    }

    /// Lets a minute pass, and gives its values as sorted `series value` lines.
    fn minute(&mut self) -> Vec<String> {
        self.clock.advance(MINUTE);
        lines(&mut self.reader)
    }
}

fn lines(reader: &mut Reader) -> Vec<String> {
    let snapshot = reader.get_value_and_reset();
    let mut lines: Vec<String> = snapshot
        .iter()
        .filter_map(|series| match series.interval() {
            Value::Datum(datum) => Some(format!("{} {datum}", series.id())),
            _ => None,
        })
        .collect();
    lines.sort();
    lines
}

#[test]
fn mistakes_are_compile_errors_at_their_token() {
    trybuild::TestCases::new().compile_fail("tests/oal/ui/*.rs");
}
