//! What this process uses: CPU time, memory, threads and open files.

use portable_atomic::AtomicU64;
use portable_atomic::Ordering::Relaxed;

use crate::cell::WaitBudget;
use crate::data::{Kind, Series, Value};
use crate::id::Spec;
use crate::registry::{Group, LiveSeries, Problem, Reading, Source};

/// Adds the group `process` to `parent`. Its values are read when a reader reads.
///
/// | Metric | Meaning |
/// |---|---|
/// | `cpu` | a counter of milliseconds in user and kernel mode |
/// | `resident_memory`, `virtual_memory` | bytes |
/// | `threads` | threads now |
/// | `open_fds`, `max_fds` | open file descriptors, and their soft limit |
///
/// macOS and Windows have no `threads` or `max_fds`. Systems other than those and Linux have
/// none at all, and one warning says so.
///
/// ```
/// metertree::process::register(&metertree::root());
/// ```
pub fn register(parent: &Group) {
    if read(Quantity::CpuMillis).is_none() {
        let why = || "process metrics need macOS, Windows, or Linux with /proc".into();
        return (parent.registry()).problem(Problem::new("unsupported"), "process", why);
    }
    let group = parent.child("process");
    let cpu = Spec::new("cpu").help("CPU time in user and kernel mode.");
    group.register(cpu.unit("ms"), Kind::Counter, true, |_| {
        LiveSeries::new(CpuTime::default())
    });
    let count = |name, help| Spec::new(name).help(help);
    let bytes = |name, help| count(name, help).unit("bytes");
    for (quantity, spec) in [
        (
            Quantity::Resident,
            bytes("resident_memory", "Memory in RAM."),
        ),
        (
            Quantity::Virtual,
            bytes("virtual_memory", "Address space in use."),
        ),
        (Quantity::Threads, count("threads", "Threads.")),
        (
            Quantity::OpenFiles,
            count("open_fds", "Open file descriptors."),
        ),
        (
            Quantity::MaxFiles,
            count("max_fds", "The limit on open file descriptors."),
        ),
    ] {
        if read(quantity).is_some() {
            group.gauge_fn(spec, move || read(quantity));
        }
    }
}

#[derive(Clone, Copy)]
enum Quantity {
    CpuMillis,
    Resident,
    Virtual,
    Threads,
    OpenFiles,
    MaxFiles,
}

/// Opens `/proc` anew each time, so that no descriptor is held and a forked child sees itself.
#[cfg(target_os = "linux")]
fn read(quantity: Quantity) -> Option<u64> {
    use procfs::process::{LimitValue, Process};

    let stat = || Process::myself().ok()?.stat().ok();
    match quantity {
        Quantity::CpuMillis => {
            let ticks = stat().map(|stat| stat.utime + stat.stime)?;
            (ticks * 1000).checked_div(procfs::ticks_per_second())
        }
        Quantity::Resident => Some(stat()?.rss * procfs::page_size()),
        Quantity::Virtual => Some(stat()?.vsize),
        Quantity::Threads => stat()?.num_threads.try_into().ok(),
        // Asking takes one descriptor, which is not the program's.
        Quantity::OpenFiles => {
            (std::fs::read_dir("/proc/self/fd").ok()?.count() as u64).checked_sub(1)
        }
        Quantity::MaxFiles => match Process::myself()
            .ok()?
            .limits()
            .ok()?
            .max_open_files
            .soft_limit
        {
            LimitValue::Value(limit) => Some(limit),
            LimitValue::Unlimited => None,
        },
    }
}

#[cfg(any(target_os = "macos", windows))]
fn read(quantity: Quantity) -> Option<u64> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

    let (pid, mut system) = (Pid::from_u32(std::process::id()), System::new());
    let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    let process = system.process(pid)?;
    match quantity {
        Quantity::CpuMillis => Some(process.accumulated_cpu_time()),
        Quantity::Resident => Some(process.memory()),
        // Wine answers zero for these two, which no running process has.
        Quantity::Virtual => Some(process.virtual_memory()).filter(|&bytes| bytes > 0),
        Quantity::OpenFiles => Some(process.open_files()? as u64).filter(|&files| files > 0),
        // sysinfo counts threads only on Linux, and its limit is a constant, not this process's.
        Quantity::Threads | Quantity::MaxFiles => None,
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn read(_: Quantity) -> Option<u64> {
    None
}

/// A counter that the kernel keeps.
#[derive(Default)]
struct CpuTime {
    drained_millis: AtomicU64,
}

impl Source for CpuTime {
    fn drain(&self, _: &mut WaitBudget) -> Value {
        let total = read(Quantity::CpuMillis).unwrap_or(0);
        match total.saturating_sub(self.drained_millis.fetch_max(total, Relaxed)) {
            0 => Value::Empty,
            more => Value::Count(more),
        }
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        row.fill_empty(|| Value::Count(0));
    }
}
