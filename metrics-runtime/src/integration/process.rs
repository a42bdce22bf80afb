//! What this process uses: CPU time, memory, threads and open files.

use crate::registry::Group;

/// Adds the group `process` to `parent`. Its values are read when a reader reads.
///
/// | Metric | Meaning |
/// |---|---|
/// | `cpu` | a counter of milliseconds in user and kernel mode |
/// | `resident_memory`, `virtual_memory` | bytes |
/// | `threads` | threads now |
/// | `open_fds`, `max_fds` | open file descriptors, and their soft limit |
///
/// They come from Linux's `/proc`. Elsewhere there are none, and one warning says so.
///
/// ```
/// metertree::process::register(&metertree::root());
/// ```
pub fn register(parent: &Group) {
    #[cfg(target_os = "linux")]
    let available = linux::register(&parent.child("process"));
    #[cfg(not(target_os = "linux"))]
    let available = false;

    if !available {
        let problem = crate::registry::Problem::new("unsupported");
        parent.registry().problem(problem, "process", || {
            "there are no process metrics without Linux's /proc".into()
        });
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use portable_atomic::AtomicU64;
    use portable_atomic::Ordering::Relaxed;
    use procfs::process::{LimitValue, Process, Stat};

    use crate::cell::WaitBudget;
    use crate::data::{Kind, Series, Value};
    use crate::id::Spec;
    use crate::registry::{Group, LiveSeries, Reading, Source};

    /// Opened for each read, so that no descriptor is held and a forked child sees itself.
    fn process() -> Option<Process> {
        Process::myself().ok()
    }

    fn stat() -> Option<Stat> {
        process()?.stat().ok()
    }

    /// Returns false if `/proc` cannot be read.
    pub(super) fn register(group: &Group) -> bool {
        if stat().is_none() {
            return false;
        }
        let bytes = |name, help| Spec::new(name).help(help).unit("bytes");
        let cpu = Spec::new("cpu")
            .help("CPU time in user and kernel mode.")
            .unit("ms");
        group.register(cpu, Kind::Counter, true, |_| {
            LiveSeries::new(CpuTime::default())
        });
        group.gauge_fn(bytes("resident_memory", "Memory in RAM."), || {
            Some(stat()?.rss * procfs::page_size())
        });
        group.gauge_fn(bytes("virtual_memory", "Address space in use."), || {
            Some(stat()?.vsize)
        });
        group.gauge_fn(Spec::new("threads").help("Threads."), || {
            Some(stat()?.num_threads)
        });
        // Asking takes one descriptor, which is not the program's.
        group.gauge_fn(Spec::new("open_fds").help("Open file descriptors."), || {
            Some(
                std::fs::read_dir("/proc/self/fd")
                    .ok()?
                    .count()
                    .saturating_sub(1),
            )
        });
        group.gauge_fn(
            Spec::new("max_fds").help("The limit on open file descriptors."),
            || match process()?.limits().ok()?.max_open_files.soft_limit {
                LimitValue::Value(limit) => Some(limit),
                LimitValue::Unlimited => None,
            },
        );
        true
    }

    /// A counter that the kernel keeps.
    #[derive(Default)]
    struct CpuTime {
        drained_millis: AtomicU64,
    }

    impl Source for CpuTime {
        fn drain(&self, _: &mut WaitBudget) -> Value {
            let millis = |stat: Stat| {
                ((stat.utime + stat.stime) * 1000).checked_div(procfs::ticks_per_second())
            };
            let total = stat().and_then(millis).unwrap_or(0);
            match total.saturating_sub(self.drained_millis.fetch_max(total, Relaxed)) {
                0 => Value::Empty,
                more => Value::Count(more),
            }
        }

        fn complete(&self, _: &Reading<'_>, row: &mut Series) {
            row.fill_empty(|| Value::Count(0));
        }
    }
}
