//! The mean rate and the 1, 5 and 15-minute moving averages of a running count.

use std::time::Duration;

use super::SECOND;

const TICK: u64 = 5 * SECOND;
const TIME_CONSTANTS_S: [f64; 3] = [60.0, 300.0, 900.0];

/// A decaying rate never reaches zero, so one below this (an event in eleven days) counts as zero.
const NEGLIGIBLE_PER_SECOND: f64 = 1e-6;

/// Dropwizard's exponentially weighted averages, fed with readings instead of events.
///
/// Recording reads no clock, so the events between two readings count as evenly spread.
#[derive(Clone, Debug)]
pub(crate) struct Averages {
    start: u64,
    last_tick: u64,
    read_at: u64,
    count: u64,
    /// Events since `last_tick`.
    pending: f64,
    per_second: [f64; 3],
}

impl Averages {
    /// Averages of a count that was zero at the monotonic time `start`.
    pub(crate) fn new(start: Duration) -> Self {
        let start = super::nanos(start);
        Self {
            start,
            last_tick: start,
            read_at: start,
            count: 0,
            pending: 0.0,
            per_second: [0.0; 3],
        }
    }

    /// Takes in the count as it stands at the monotonic time `now`.
    pub(crate) fn advance(&mut self, now: Duration, count: u64) {
        let now = super::nanos(now).max(self.read_at);
        let events = count.wrapping_sub(self.count) as f64;
        // Strictly more than a tick, as in Dropwizard: an event on the boundary is in the earlier tick.
        if now - self.last_tick > TICK {
            let ticks = (now - self.last_tick) / TICK;
            let steady = events / seconds(now - self.read_at);
            let first = self.pending + steady * seconds(self.last_tick + TICK - self.read_at);
            self.approach(first / seconds(TICK), 1);
            self.approach(steady, ticks - 1);
            self.pending = steady * seconds(now - self.last_tick);
        } else {
            self.pending += events;
        }
        (self.read_at, self.count) = (now, count);
    }

    /// Runs `ticks` ticks that each saw `rate`, in one go.
    fn approach(&mut self, rate: f64, ticks: u64) {
        for (average, constant) in self.per_second.iter_mut().zip(TIME_CONSTANTS_S) {
            let decay = -seconds(ticks * TICK) / constant;
            *average = *average * decay.exp() - rate * decay.exp_m1();
        }
        self.last_tick += ticks * TICK;
    }

    /// Events per second since the start; zero until time has passed.
    pub(crate) fn mean(&self) -> f64 {
        match self.read_at - self.start {
            0 => 0.0,
            elapsed => self.count as f64 / seconds(elapsed),
        }
    }

    /// Events per second over 1, 5 and 15 minutes.
    pub(crate) fn moving(&self) -> [f64; 3] {
        let age = seconds(self.last_tick - self.start);
        std::array::from_fn(|at| {
            // The averages start from zero, so the ticks so far carry only this much of the weight.
            // Dropwizard gives all the rest to the first tick, which then lingers for an hour.
            let weight = -(-age / TIME_CONSTANTS_S[at]).exp_m1();
            let rate = if weight > 0.0 {
                self.per_second[at] / weight
            } else {
                0.0
            };
            if rate < NEGLIGIBLE_PER_SECOND {
                0.0
            } else {
                rate
            }
        })
    }
}

fn seconds(nanos: u64) -> f64 {
    nanos as f64 / SECOND as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_traffic_gives_its_rate_whenever_it_is_read() {
        let mut random = fastrand::Rng::with_seed(5);
        for longest_gap_ms in [900, 7_000, 60_000, 3_600_000] {
            let mut averages = Averages::new(Duration::ZERO);
            let mut now_ms = 5_001;
            for _ in 0..200 {
                averages.advance(Duration::from_millis(now_ms), 2 * now_ms);
                for rate in averages.moving().into_iter().chain([averages.mean()]) {
                    assert!((rate - 2_000.0).abs() < 1e-6, "{rate} at {now_ms} ms");
                }
                now_ms += random.u64(0..longest_gap_ms);
            }
        }
    }

    #[test]
    fn a_reading_from_slightly_earlier_still_counts() {
        let mut averages = Averages::new(Duration::ZERO);
        averages.advance(Duration::from_secs(4), 10);
        averages.advance(Duration::from_secs(3), 15);
        averages.advance(Duration::from_secs(6), 15);
        assert!(
            averages
                .moving()
                .iter()
                .all(|rate| (rate - 3.0).abs() < 1e-12)
        );
    }

    #[test]
    fn a_burst_at_the_start_weighs_no_more_than_any_other_tick() {
        let mut averages = Averages::new(Duration::ZERO);
        averages.advance(Duration::from_secs(1), 600);
        averages.advance(Duration::from_millis(60_001), 600);
        let [.., fifteen_minutes] = averages.moving();
        assert!((9.5..10.0).contains(&fifteen_minutes), "{fifteen_minutes}");
    }
}
