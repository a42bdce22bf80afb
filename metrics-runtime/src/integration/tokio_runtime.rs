//! Gauges of a [`tokio`](https://docs.rs/tokio) runtime.

// Not called `tokio`, which after `use metertree::*` would be ambiguous with the crate.

use tokio::runtime::Handle;

use crate::id::Spec;
use crate::registry::Group;

/// Adds the group `tokio` to `parent`. Its values are read when a reader reads. Give each runtime
/// a parent of its own.
///
/// | Metric | Meaning |
/// |---|---|
/// | `workers` | worker threads |
/// | `tasks` | tasks that were spawned and have not ended |
/// | `queue_depth` | tasks that wait in the queue that all workers share |
/// | `busy_share` | how much of the interval the workers were not idle, from 0 to 1 |
///
/// ```
/// let runtime = tokio::runtime::Builder::new_current_thread().build()?;
/// metertree::tokio_runtime::register(&metertree::root(), runtime.handle());
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn register(parent: &Group, runtime: &Handle) {
    let group = parent.child("tokio");
    let gauge = |name, help, read: fn(&tokio::runtime::RuntimeMetrics) -> usize| {
        let metrics = runtime.metrics();
        group.gauge_fn(Spec::new(name).help(help), move || read(&metrics));
    };
    gauge("workers", "Worker threads.", |of| of.num_workers());
    gauge("tasks", "Tasks that have not ended.", |of| {
        of.num_alive_tasks()
    });
    gauge("queue_depth", "Tasks in the shared queue.", |of| {
        of.global_queue_depth()
    });
    #[cfg(target_has_atomic = "64")]
    group.custom(
        Spec::new("busy_share").help("The share of their time that workers were not idle."),
        busy::BusyShare::new(runtime),
    );
}

/// tokio keeps these figures only where there are 64-bit atomics.
#[cfg(target_has_atomic = "64")]
mod busy {
    use std::time::Duration;

    use tokio::runtime::{Handle, RuntimeFlavor, RuntimeMetrics};

    use crate::clock::Stopwatch;
    use crate::data::Datum;
    use crate::metric::CustomMetric;
    use crate::sync::Lock;

    pub(super) struct BusyShare {
        metrics: RuntimeMetrics,
        has_threads: bool,
        /// When it was last read, and what each worker had done by then.
        last: Lock<(u64, Vec<Worker>)>,
    }

    struct Worker {
        /// The busy time that readers have been given.
        counted: Duration,
        /// How often it fell asleep or woke, which is even while it is awake.
        switches: u64,
    }

    #[derive(Clone)]
    pub(super) struct Share {
        busy: Duration,
        of: Duration,
    }

    impl BusyShare {
        pub(super) fn new(runtime: &Handle) -> Self {
            let metrics = runtime.metrics();
            let workers = (0..metrics.num_workers()).map(|number| Worker {
                counted: metrics.worker_total_busy_duration(number),
                switches: metrics.worker_park_unpark_count(number),
            });
            Self {
                last: Lock::new((Stopwatch::get().start(), workers.collect())),
                has_threads: runtime.runtime_flavor() == RuntimeFlavor::MultiThread,
                metrics,
            }
        }
    }

    impl CustomMetric for BusyShare {
        type Value = Share;

        fn get_value_and_reset(&self) -> Option<Share> {
            let (since, workers) = &mut *self.last.lock();
            let now = Stopwatch::get().start();
            let elapsed = Duration::from_nanos(Stopwatch::get().nanos_between(*since, now));
            *since = now;
            // A runtime that nobody drives, or that has shut down, does not say that it sleeps.
            let is_running = self.has_threads && self.metrics.num_alive_tasks() > 0;
            let mut busy = Duration::ZERO;
            for (number, worker) in workers.iter_mut().enumerate() {
                let switches = self.metrics.worker_park_unpark_count(number);
                // tokio adds up a worker's time only between polls, so a blocked one would look idle.
                let never_slept = switches == worker.switches && switches.is_multiple_of(2);
                let total = self.metrics.worker_total_busy_duration(number);
                let more = match is_running && never_slept {
                    true => elapsed,
                    false => total.saturating_sub(worker.counted).min(elapsed),
                };
                (worker.counted, worker.switches) = (worker.counted + more, switches);
                busy += more;
            }
            let of = elapsed * workers.len() as u32;
            (!of.is_zero()).then_some(Share { busy, of })
        }

        fn merge(earlier: Share, later: Share) -> Share {
            Share {
                busy: earlier.busy + later.busy,
                of: earlier.of + later.of,
            }
        }
    }

    impl From<Share> for Datum {
        fn from(share: Share) -> Self {
            share.busy.div_duration_f64(share.of).into()
        }
    }
}
