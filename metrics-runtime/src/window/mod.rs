//! Rates and windows, worked out from a series' running totals whenever it is read.
//!
//! Recording knows nothing of this module. Readings arrive at any times, and each takes constant
//! time however long ago the last one was.

mod averages;
mod ring;

use std::time::Duration;

use crate::clock::Moment;
use crate::data::{Kind, Rates, SeriesId, Span, Trends, Value, Window};
pub(crate) use averages::Averages;
use ring::{Ring, Sample};

const SECOND: u64 = 1_000_000_000;

/// The recent past of one series.
#[derive(Debug)]
pub(crate) struct History {
    latest: Sample,
    /// Whether the sums are durations.
    timed: bool,
    rates: Option<Box<RateHistory>>,
    /// In the order of [`Span::ALL`].
    windows: Option<[Ring; 3]>,
}

impl History {
    /// An empty history, if a series of this kind and with these options keeps one.
    pub(crate) fn for_series(id: &SeriesId, now: Moment) -> Option<Box<Self>> {
        let (kind, options) = (id.kind(), id.options());
        let has_rates = match kind {
            Kind::Gauge | Kind::Custom => return None,
            Kind::SignedCounter | Kind::Stats => false,
            Kind::Meter => true,
            _ => options.metered || options.span.is_some(),
        };
        let has_windows = kind == Kind::Stats || options.windows;
        let start = now.monotonic();
        (has_rates || has_windows).then(|| {
            Box::new(Self {
                latest: Sample {
                    at: nanos(start),
                    ..Sample::default()
                },
                timed: kind == Kind::Timer || options.timed,
                rates: has_rates.then(|| Box::new(RateHistory::new(start, options.span))),
                windows: has_windows.then(|| Span::ALL.map(|span| window_ring(span, start))),
            })
        })
    }

    /// Takes in what the series has recorded since it was created.
    pub(crate) fn advance(&mut self, now: Moment, total: &Value) {
        let (sum, times) = sum_and_times(total);
        let at = nanos(now.monotonic()).max(self.latest.at);
        let current = Sample { at, sum, times };
        let previous = std::mem::replace(&mut self.latest, current);
        if let Some(rates) = &mut self.rates {
            rates.advance(previous, current);
        }
        for ring in self.windows.iter_mut().flatten() {
            ring.advance(previous, current);
        }
    }

    /// The rates and windows as of the latest [`advance`](Self::advance).
    pub(crate) fn trends(&self, _now: Moment) -> Trends {
        let window = |ring: &Ring| Window {
            timed: self.timed,
            ..ring.window()
        };
        Trends {
            rates: self.rates.as_ref().map(|rates| rates.rates()),
            windows: self
                .windows
                .as_ref()
                .map(|rings| rings.each_ref().map(window)),
        }
    }
}

/// Steps are as long as RocketMQ's. They are aligned to the clock, not to the series' start, so that
/// the windows of different keys cover the same time and can be compared or added.
fn window_ring(span: Span, start: Duration) -> Ring {
    let (step, steps) = match span {
        Span::Minute => (10 * SECOND, 6),
        Span::Hour => (600 * SECOND, 6),
        Span::Day => (3600 * SECOND, 24),
    };
    Ring::new(nanos(start) / step * step, step, steps)
}

/// The low 64 bits of a total's sum and of its count of events.
fn sum_and_times(total: &Value) -> (i64, i64) {
    let times = total.count().unwrap_or(0) as i64;
    match (total, total.distribution()) {
        (Value::Tally(tally), _) => (tally.sum(), tally.times()),
        (Value::SignedCount(count), _) => (*count, 0),
        (_, Some(values)) => (values.sum() as i64, times),
        (_, None) => (times, times),
    }
}

#[derive(Debug)]
struct RateHistory {
    averages: Averages,
    ring: Ring,
}

impl RateHistory {
    const DEFAULT_SPAN: Duration = Duration::from_secs(60);
    const STEP: u64 = 5 * SECOND;
    /// Spans of more than an hour take longer steps instead of more memory.
    const MAX_STEPS: u64 = 720;

    fn new(start: Duration, span: Option<Duration>) -> Self {
        let short_steps = (nanos(span.unwrap_or(Self::DEFAULT_SPAN)) / Self::STEP).max(1);
        let stretch = short_steps.div_ceil(Self::MAX_STEPS);
        Self {
            averages: Averages::new(start),
            ring: Ring::new(
                nanos(start),
                stretch * Self::STEP,
                (short_steps / stretch) as usize,
            ),
        }
    }

    fn advance(&mut self, previous: Sample, current: Sample) {
        self.averages
            .advance(Duration::from_nanos(current.at), current.times as u64);
        let events = |sample: Sample| Sample {
            sum: sample.times,
            ..sample
        };
        self.ring.advance(events(previous), events(current));
    }

    fn rates(&self) -> Rates {
        Rates {
            mean: self.averages.mean(),
            moving: self.averages.moving(),
            over_span: self.ring.window().tps(),
            span: self.ring.span(),
        }
    }
}

/// Saturates at 292 years, so that adding a window's step cannot overflow.
fn nanos(time: Duration) -> u64 {
    time.as_nanos().min(i64::MAX as u128) as u64
}
