//! When the next attempt may be made. Times are monotonic readings of the registry's clock.

use std::collections::VecDeque;
use std::time::Duration;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A server cannot silence a hook for longer than this at a time.
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// At most so many requests in any stretch of this length.
pub(super) struct Rate(pub(super) usize, pub(super) Duration);

#[derive(Default)]
pub(super) struct RateLimiter {
    rates: &'static [Rate],
    /// When the latest attempts ended, newest first. The server saw none of them later than that.
    ends: VecDeque<Duration>,
    paused_until: Duration,
    backoff: Duration,
    retry_at: Duration,
}

impl RateLimiter {
    pub(super) fn new(rates: &'static [Rate]) -> Self {
        Self {
            rates,
            ..Self::default()
        }
    }

    pub(super) fn next_attempt(&self) -> Duration {
        // The extra hundredth allows for a server whose clock runs slower.
        let free_at = |Rate(most, per): &Rate| Some(*self.ends.get(most - 1)? + *per + *per / 100);
        let limits = self.rates.iter().filter_map(free_at);
        limits.fold(self.paused_until.max(self.retry_at), Duration::max)
    }

    /// An attempt has ended, well or badly, and the server asked for `pause`.
    pub(super) fn attempted(&mut self, now: Duration, pause: Duration) {
        self.ends.push_front(now);
        let needed = self.rates.iter().map(|rate| rate.0).max();
        self.ends.truncate(needed.unwrap_or(0));
        if !pause.is_zero() {
            self.paused_until = now + pause.min(LONGEST_PAUSE);
        }
    }

    pub(super) fn back_off(&mut self, now: Duration) {
        self.backoff = (self.backoff * 2).clamp(FIRST_RETRY, LONGEST_RETRY);
        self.retry_at = now + self.backoff;
    }

    /// Ends the back-off. The rates, and a pause that the server asked for, still hold.
    pub(super) fn forget_failures(&mut self) {
        (self.backoff, self.retry_at) = (Duration::ZERO, Duration::ZERO);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn retries_start_within_a_second_and_double_up_to_a_limit() {
        let mut limiter = RateLimiter::new(&[]);
        let waits = [(); 9].map(|()| {
            let now = limiter.next_attempt();
            limiter.back_off(now);
            (limiter.next_attempt() - now).as_secs_f64()
        });
        assert_eq!(waits, [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 30.0, 30.0, 30.0]);
        limiter.forget_failures();
        limiter.back_off(SECOND);
        assert_eq!(limiter.next_attempt(), SECOND + FIRST_RETRY);
    }

    #[test]
    fn a_pause_is_capped_and_outlasts_forgotten_failures() {
        let mut limiter = RateLimiter::new(&[]);
        limiter.attempted(SECOND, Duration::MAX);
        limiter.forget_failures();
        assert_eq!(limiter.next_attempt(), SECOND + LONGEST_PAUSE);
    }

    #[test]
    fn no_stretch_holds_more_than_its_rate_and_bursts_are_not_delayed() {
        const RATES: &[Rate] = &[Rate(5, SECOND), Rate(100, Duration::from_secs(60))];
        let mut random = fastrand::Rng::with_seed(7);
        let (mut limiter, mut now, mut seen) =
            (RateLimiter::new(RATES), Duration::ZERO, Vec::new());
        for _ in 0..1000 {
            // The server sees a request at some time while it is under way.
            now = now.max(limiter.next_attempt()) + Duration::from_millis(random.u64(..50));
            seen.push(now);
            now += Duration::from_millis(random.u64(..50));
            limiter.attempted(now, Duration::ZERO);
        }
        for Rate(most, per) in RATES {
            assert!(seen.windows(most + 1).all(|run| run[*most] - run[0] > *per));
        }
        assert!(seen[4] < SECOND / 2 && now < 600 * SECOND, "{now:?}");
    }
}
