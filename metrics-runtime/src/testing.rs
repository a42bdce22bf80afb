//! Captures the metrics that a test's own code records.
//!
//! A capture sees what its closure or future records, through attributes and handles alike, and
//! nothing from tests that run beside it. Threads and tasks that the code spawns are not part of
//! it; wrap those in a capture of their own. Callback gauges, custom metrics and aggregation rules
//! are computed when read, so read those from a private [`Registry`] instead.
//!
//! ```
//! let retries = metertree::root().counter("client.retries");
//! let ((), metrics) = metertree::testing::capture(|| retries.add(2));
//! assert_eq!(metrics.get("client.retries").unwrap().interval().count(), Some(2));
//! ```

use std::future::poll_fn;
use std::pin::pin;

use crate::Error;
use crate::clock::{Clock, ManualClock, Moment, Stopwatch};
use crate::data::{Series, SeriesId, Snapshot, Value};
#[cfg(doc)]
use crate::registry::Registry;
use crate::registry::capture::{Events, listen};

/// Runs `work`, and returns its result with the metrics that it recorded.
pub fn capture<T>(work: impl FnOnce() -> T) -> (T, Snapshot) {
    let (events, start) = (Events::default(), Clock::default().now());
    let result = listen(&events, work);
    (result, snapshot(&events, start))
}

/// Awaits `future`, and returns its output with the metrics that it recorded, on whichever threads
/// it was polled.
pub async fn capture_async<F: Future>(future: F) -> (F::Output, Snapshot) {
    let (events, start) = (Events::default(), Clock::default().now());
    let mut future = pin!(Some(future));
    let output = poll_fn(|context| {
        listen(&events, || {
            let poll = future
                .as_mut()
                .as_pin_mut()
                .map_or(std::task::Poll::Pending, |future| future.poll(context));
            if poll.is_ready() {
                // What it still holds may record as it is dropped, as the loser of a race does.
                future.set(None);
            }
            poll
        })
    })
    .await;
    (output, snapshot(&events, start))
}

/// Has `clock` time every call and [`Timer`](crate::Timer) of this process, so that durations are
/// exactly what a test advances it by. Such a test needs a process of its own.
///
/// ```
/// use std::time::Duration;
/// use metertree::setup::ManualClock;
///
/// let clock = ManualClock::new();
/// metertree::testing::time_calls_with(&clock)?;
/// metertree::time!("nap", clock.advance(Duration::from_secs(5)));
///
/// let snapshot = metertree::snapshot();
/// assert_eq!(snapshot.path("nap").unwrap().sum(), Duration::from_secs(5));
/// # Ok::<(), metertree::Error>(())
/// ```
///
/// # Errors
/// If anything was measured before.
pub fn time_calls_with(clock: &ManualClock) -> Result<(), Error> {
    let too_late =
        || Error::new("calls are already being timed; set their clock before any metric");
    Stopwatch::follow(clock).then_some(()).ok_or_else(too_late)
}

fn snapshot(events: &Events, start: Moment) -> Snapshot {
    let row = |(id, value): (SeriesId, Value)| Series {
        id,
        interval: value.clone(),
        total: value,
        trends: None,
        removed: false,
    };
    let (series, paths) = std::mem::take(&mut *events.lock()).finish();
    Snapshot {
        paths,
        ..Snapshot::new(
            start,
            Clock::default().now(),
            series.into_iter().map(row).collect(),
        )
    }
}
