//! Every fault at once, for ten minutes or for the seconds given as the argument. Linux only.
//!
//! It fails unless a healthy reporter's totals are exact and resident memory is flat.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Read;
use std::os::fd::IntoRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use metertree::alarm::{Alarms, Rule};
use metertree::data::Series;
use metertree::report::{Batch, Reporter};
use metertree::{
    Counter, Error, Family, Histogram, ManualClock, Registry, ReporterConfig, Reporting, Spec,
    metered,
};
use metertree_benches::status_kb;

/// Every fault records its events under this last segment, and counts them in `EXPECTED` too.
const EVENTS: &str = "events";
static EXPECTED: AtomicU64 = AtomicU64::new(0);
/// The events of `second_life`, by differences of totals and by intervals.
static RELIVED: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
const CSV_FILES: usize = 100;
static RUNNING: AtomicBool = AtomicBool::new(true);

fn expect(events: u64) {
    EXPECTED.fetch_add(events, Relaxed);
}

fn record_in(place: &str) {
    metertree::root().group(place).histogram(EVENTS).record(1);
    expect(1);
}

struct Recording;

#[global_allocator]
static ALLOCATOR: Recording = Recording;
static ALLOCATED: OnceLock<Histogram> = OnceLock::new();

thread_local! {
    /// Has this thread's allocations record, and stall as a descheduled writer would.
    static UNLUCKY: Cell<bool> = const { Cell::new(false) };
}

// SAFETY: it passes every call on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Recording {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(allocated) = ALLOCATED.get().filter(|_| UNLUCKY.get()) {
            allocated.record(layout.size() as u64);
            expect(1);
            thread::sleep(Duration::from_millis(50));
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// A reporter that is a closure.
struct With<F>(F);

impl<F: FnMut(&Batch<'_>) + Send> Reporter for With<F> {
    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.0(batch);
        Ok(())
    }
}

#[metered(name = "function.events")]
fn function(round: u64) -> Result<(), ()> {
    assert!(!round.is_multiple_of(1_000), "on purpose");
    if round.is_multiple_of(7) {
        Err(())
    } else {
        Ok(())
    }
}

fn calls(round: u64) {
    (0..100).for_each(|call| _ = std::panic::catch_unwind(|| function(round * 100 + call)));
    expect(100);
}

fn label_flood(round: u64) {
    let family: Family<Counter> = metertree::root().group("labels").metric(EVENTS);
    (0..500).for_each(|key| family.with(format!("{round}-{key}")).inc());
    family.with(round.to_string().repeat(20_000)).inc();
    family.remove(format!("{}-0", round.saturating_sub(1)));
    expect(501);
}

fn short_lived_thread(_: u64) {
    struct RecordsOnDrop;

    impl Drop for RecordsOnDrop {
        fn drop(&mut self) {
            record_in("destructor");
        }
    }

    thread_local!(static LAST: RecordsOnDrop = const { RecordsOnDrop });
    thread::spawn(|| LAST.with(|_| record_in("thread")))
        .join()
        .unwrap();
}

fn group_churn(round: u64) {
    let job = metertree::root().keyed("job", round.to_string());
    job.counter(EVENTS).inc();
    job.group("source").timer(EVENTS).record(Duration::MAX);
    job.close();
    expect(2);
}

/// A new histogram's bank allocates in the middle of a fold, and there this writer stops.
fn stalled_writer(round: u64) {
    let group = metertree::root().keyed("stalled", round.to_string());
    let values = group.histogram(EVENTS);
    UNLUCKY.set(true);
    (0..256).for_each(|at| values.record(1 << (at / 4)));
    UNLUCKY.set(false);
    group.close();
    expect(256);
}

fn odd_values(round: u64) {
    let root = metertree::root();
    root.gauge("odd.gauge")
        .set([0.0, -1.0, f64::MAX, f64::NAN, f64::INFINITY][round as usize % 5]);
    root.signed_counter("odd.signed").add(i64::MIN);
    root.histogram("odd.events")
        .record([0, u64::MAX][round as usize % 2]);
    expect(1);
}

/// Its series ends and begins again many times between two reports.
fn second_life(_: u64) {
    let family: Family<Counter> = metertree::root().group("lives").metric(EVENTS);
    family.remove("again");
    family.with("again").inc();
    expect(1);
}

/// Starts, records one event and shuts down. Returns the events that were reported.
fn report_one_event(registry: &Registry, reporter: String) -> u64 {
    let reported = Arc::new(AtomicU64::new(0));
    let sum = Arc::clone(&reported);
    let adds = With(move |batch: &Batch<'_>| {
        let series = batch.snapshot().get("once").unwrap();
        sum.fetch_add(series.interval().count().unwrap(), Relaxed);
    });
    let builder = metertree::builder().registry(registry.clone());
    let reporting = (builder.reporter(ReporterConfig::instance(reporter, adds))).start();
    registry.root().counter("once").inc();
    reporting.unwrap().shutdown().unwrap();
    reported.load(Relaxed)
}

fn restart(round: u64) {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::new);
    assert_eq!(report_one_event(&REGISTRY, format!("r{}", round / 2)), 1);
    thread::sleep(Duration::from_millis(20));
}

/// The child needs the locks that all other faults are using, and must report only its own event.
fn forked_child(round: u64) {
    let spec = Spec::new("expiring").labels(["key"]);
    let expiring: Family<Counter> = metertree::root().metric(spec.expire_after(Duration::ZERO));
    metertree::root().counter("once").inc();
    let mut status = 0;
    // SAFETY: plain calls to the C library. The child never returns from here.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let reported = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                expiring.with(round.to_string()).inc();
                report_one_event(Registry::global(), "child".into())
            }));
            libc::_exit((reported.ok() != Some(1)).into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0, "a forked child hung or miscounted");
    thread::sleep(Duration::from_millis(500));
}

const FAULTS: [fn(u64); 9] = [
    second_life,
    restart,
    forked_child,
    calls,
    label_flood,
    short_lived_thread,
    group_churn,
    stalled_writer,
    odd_values,
];

fn start(totals: Arc<Mutex<BTreeMap<String, u64>>>, pipe: &str) -> Result<Reporting, Error> {
    let healthy = With(move |batch: &Batch<'_>| {
        let mut totals = totals.lock().unwrap();
        for series in batch.snapshot() {
            let key = series
                .id()
                .label("cause")
                .unwrap_or(series.id().name().rsplit('.').next().unwrap());
            *totals.entry(key.to_owned()).or_default() += series.interval().count().unwrap_or(0);
        }
    });
    // Takes totals, as Prometheus does, and notes what a back end would make of them.
    let mut last_total = 0;
    let subtracts = With(move |batch: &Batch<'_>| {
        let is_relived = |it: &&Series| it.id().labels().any(|(_, value)| value == "again");
        if let Some(series) = batch.snapshot().iter().find(is_relived) {
            let total = series.total().count().unwrap();
            RELIVED[0].fetch_add(total.checked_sub(last_total).unwrap_or(total), Relaxed);
            RELIVED[1].fetch_add(series.interval().count().unwrap(), Relaxed);
            last_total = if series.is_removed() { 0 } else { total };
        }
    });
    // SAFETY: it only restores the default action, which Rust's runtime has changed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    // Opening a pipe waits for a reader, so this one leaves after the first bytes.
    let (mut reader, writer) = std::io::pipe()?;
    thread::spawn(move || reader.read(&mut [0]));
    let closed_pipe = format!("/dev/fd/{}", writer.into_raw_fd());
    let recording = With(|_: &Batch<'_>| _ = RUNNING.load(Relaxed).then(|| record_in("reporter")));
    metertree::root().gauge_fn("recording_gauge", || {
        _ = RUNNING.load(Relaxed).then(|| record_in("gauge"))
    });
    metertree::root().gauge_fn("panicking_gauge", || -> u8 { panic!("on purpose") });
    let always = Rule::threshold("always_rule", "function.events", ">", "0")
        .stat("count")
        .silence_period(0);
    metertree::builder()
        .interval(Duration::from_secs(1))
        .reporter(ReporterConfig::instance("healthy", healthy))
        .reporter(ReporterConfig::instance("recording", recording))
        .reporter(ReporterConfig::instance(
            "panicking",
            With(|_: &Batch<'_>| panic!("on purpose")),
        ))
        .reporter(ReporterConfig::instance("subtracts", subtracts).include("lives"))
        .reporter(ReporterConfig::new("closed_pipe", "log").set("path", closed_pipe))
        .reporter(
            ReporterConfig::new("files", "csv")
                .set("path", format!("{pipe}.csv"))
                .set("max-files", CSV_FILES),
        )
        .reporter(ReporterConfig::new("full_disk", "log").set("path", "/dev/full"))
        .reporter(
            ReporterConfig::new("unread_pipe", "log")
                .set("path", pipe)
                .set("format", "json"),
        )
        .alarms(
            Alarms::new()
                .bucket(Duration::from_secs(60))
                .rule(always)
                .on_alarm(|_| panic!("on purpose")),
        )
        .start()
}

/// Keeps the registry's clock running, and steps its time of day back and forth.
fn keep_time(clock: &ManualClock) {
    let mut random = fastrand::Rng::with_seed(1);
    while RUNNING.load(Relaxed) {
        thread::sleep(Duration::from_millis(100));
        clock.advance(Duration::from_millis(100));
        if random.u8(..50) == 0 {
            clock.set_wall(SystemTime::UNIX_EPOCH + Duration::from_secs(random.u64(..1 << 32)));
        }
    }
}

/// Fills one bucket of a histogram that nobody reads. Returns the events recorded and reported.
fn fill_unread_bucket() -> (u64, u64) {
    let registry = Registry::new();
    let (values, mut recorded) = (registry.root().histogram("unread"), 0);
    while RUNNING.load(Relaxed) {
        (0..1_000_000).for_each(|_| values.record(std::hint::black_box(1_000)));
        recorded += 1_000_000;
    }
    let snapshot = registry.snapshot();
    let (_, reported) = snapshot
        .get("unread")
        .unwrap()
        .total()
        .distribution()
        .unwrap()
        .buckets()
        .next()
        .unwrap();
    (recorded, reported)
}

fn main() -> Result<(), Error> {
    let length = Duration::from_secs(
        std::env::args()
            .nth(1)
            .map_or(600, |text| text.parse().expect("seconds")),
    );
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        _ = (panic.payload_as_str() != Some("on purpose")).then(|| print_panic(panic))
    }));
    let clock = ManualClock::new();
    Registry::set_global_clock(clock.clock())?;
    ALLOCATED.get_or_init(|| metertree::root().histogram("allocator.events"));
    let pipe = format!(
        "{}/metertree-soak-{}",
        std::env::temp_dir().display(),
        std::process::id()
    );
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()?
            .success()
    );
    let totals = Arc::default();
    let reporting = start(Arc::clone(&totals), &pipe)?;

    let (unread, resident) = thread::scope(|scope| {
        for fault in FAULTS {
            scope.spawn(move || {
                for round in (0..).take_while(|_| RUNNING.load(Relaxed)) {
                    fault(round);
                    thread::sleep(Duration::from_millis(1));
                }
            });
        }
        scope.spawn(|| keep_time(&clock));
        let unread = scope.spawn(fill_unread_bucket);
        let resident = [(); 10].map(|()| {
            thread::sleep(length / 10);
            status_kb("VmRSS") / 1_024
        });
        RUNNING.store(false, Relaxed);
        (unread.join().unwrap(), resident)
    });
    // Lets reports that began before the end finish recording. The broken reporters make both fail.
    _ = reporting.flush();
    let stopping = Instant::now();
    _ = reporting.shutdown();
    let stopping = stopping.elapsed();
    std::fs::remove_file(&pipe)?;
    let csv_files = std::fs::read_dir(format!("{pipe}.csv"))?.count();
    std::fs::remove_dir_all(format!("{pipe}.csv"))?;

    let totals = totals.lock().unwrap();
    println!("healthy reporter: {totals:?}; {EVENTS} expected: {EXPECTED:?}");
    println!("a series of many lives, by totals and by intervals: {RELIVED:?}");
    println!("unread bucket, recorded and reported: {unread:?}");
    println!("resident MB at each tenth of the run: {resident:?}; shutdown took {stopping:.1?}");
    assert_eq!(
        (totals[EVENTS], unread.1),
        (EXPECTED.load(Relaxed), unread.0)
    );
    assert_eq!(RELIVED[0].load(Relaxed), RELIVED[1].load(Relaxed));
    assert_eq!(csv_files, CSV_FILES);
    assert!(
        resident[9] <= resident[4] + resident[4] / 10 + 1,
        "memory grew in the second half"
    );
    Ok(())
}
