//! Runs random programs, notes what they do by hand, and works out what metertree should say.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard};

use fastrand::Rng;
use futures_util::future::{BoxFuture, join_all, select};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use metertree::groups::Reader;
use metertree::timed;

use super::*;

const NAMES: [&str; 3] = ["a", "b", "c"];

enum Step {
    Work(u64),
    Read,
    Panic,
    Catch(Body),
    /// A function, its label and its body.
    Call(usize, u8, Body),
    BlockOn(Body),
    Spawn(Body),
    // Only in a future:
    Sleep(u64),
    Await(usize, u8, Body),
    Join(Body, Body),
    Unordered(Body, Body),
    Select(Body, Body),
}

type Body = &'static [Step];

fn random_body(random: &mut Rng, depth: u32, in_future: bool) -> Body {
    let length = random.usize(1..4);
    let step = |_| {
        let (kind, millis) = (
            random.u8(..if in_future { 30 } else { 14 }),
            random.u64(..9),
        );
        let (function, label) = (random.usize(..NAMES.len()), random.u8(..2));
        let mut body = |in_future| random_body(random, depth - 1, in_future);
        match kind {
            0..3 => Step::Work(millis),
            3 => Step::Read,
            4 if millis < 3 => Step::Panic,
            14..19 => Step::Sleep(millis),
            _ if depth == 0 => Step::Work(millis),
            4 | 5 => Step::Catch(body(in_future)),
            6..11 => Step::Call(function, label, body(false)),
            11 | 12 => Step::BlockOn(body(true)),
            13 => Step::Spawn(body(true)),
            19..25 => Step::Await(function, label, body(true)),
            25 | 26 => Step::Join(body(true), body(true)),
            27 => Step::Unordered(body(true), body(true)),
            _ => Step::Select(body(true), body(true)),
        }
    };
    (0..length).map(step).collect::<Vec<_>>().leak()
}

/// What happened in one call, in milliseconds.
#[derive(Default)]
struct Noted {
    series: String,
    caller: Option<usize>,
    path: Vec<&'static str>,
    start: u64,
    end: Option<u64>,
    /// None unless it is a future.
    polls: Option<Vec<Range<u64>>>,
    is_read: bool,
}

#[derive(Default)]
struct World {
    calls: Vec<Noted>,
    spawned: Vec<Body>,
    reader: Option<Reader>,
    compared: usize,
}

fn world() -> MutexGuard<'static, World> {
    static WORLD: LazyLock<Mutex<World>> = LazyLock::new(Mutex::default);
    WORLD.lock().unwrap()
}

/// Notes a call's start, and its end when dropped.
struct Noting(usize);

impl Noting {
    fn new(function: usize, label: u8, caller: Option<usize>, is_future: bool) -> Self {
        let (mut world, name) = (world(), NAMES[function]);
        let mut path = caller.map_or(Vec::new(), |caller| world.calls[caller].path.clone());
        path.truncate(
            path.iter()
                .position(|each| *each == name)
                .unwrap_or(path.len()),
        );
        path.push(name);
        world.calls.push(Noted {
            series: format!("{name}{{label={label}}}"),
            caller,
            path,
            start: now(),
            polls: is_future.then(Vec::new),
            ..Noted::default()
        });
        Self(world.calls.len() - 1)
    }
}

impl Drop for Noting {
    fn drop(&mut self) {
        world().calls[self.0].end = Some(now());
    }
}

/// Notes a poll, even one that panics.
struct Polling(usize, u64);

impl Drop for Polling {
    fn drop(&mut self) {
        world().calls[self.0]
            .polls
            .as_mut()
            .unwrap()
            .push(self.1..now());
    }
}

/// Each name has a function and a future, which share their series.
macro_rules! measured {
    ($($name:literal $(, $keep:ident)?: $function:ident $future:ident;)*) => {$(
        #[timed(name = $name, labels(label) $(, $keep(id))?)]
        fn $function(label: u8, id: usize, body: Body) {
            run(body, Some(id));
        }

        #[timed(name = $name, labels(label) $(, $keep(id))?)]
        async fn $future(label: u8, id: usize, body: Body) {
            run_async(body, Some(id)).await;
        }
    )*};
}

measured! {
    "a": a future_a;
    "b": b future_b;
    "c", keep: c future_c;
}

fn run(body: Body, caller: Option<usize>) {
    for step in body {
        match *step {
            Step::Work(millis) => work(millis),
            Step::Read => compare(),
            Step::Panic => std::panic::resume_unwind(Box::new(())),
            Step::Catch(body) => _ = std::panic::catch_unwind(|| run(body, caller)),
            Step::Call(function, label, body) => {
                let call = Noting::new(function, label, caller, false);
                [a, b, c][function](label, call.0, body);
            }
            Step::BlockOn(body) => block_on(run_async(body, caller)),
            Step::Spawn(body) => world().spawned.push(body),
            _ => unreachable!("only futures have these steps"),
        }
    }
}

fn run_async(body: Body, caller: Option<usize>) -> BoxFuture<'static, ()> {
    let branch = move |body| run_async(body, caller);
    Box::pin(async move {
        for step in body {
            match *step {
                Step::Sleep(millis) => sleep(millis).await,
                Step::Catch(body) => _ = AssertUnwindSafe(branch(body)).catch_unwind().await,
                Step::Join(one, other) => _ = join_all([branch(one), branch(other)]).await,
                Step::Unordered(one, other) => {
                    _ = FuturesUnordered::from_iter([branch(one), branch(other)])
                        .count()
                        .await
                }
                Step::Select(one, other) => _ = select(branch(one), branch(other)).await,
                Step::Await(function, label, body) => {
                    let call = Noting::new(function, label, caller, true);
                    let mut future = match function {
                        0 => future_a(label, call.0, body).boxed(),
                        1 => future_b(label, call.0, body).boxed(),
                        _ => future_c(label, call.0, body).boxed(),
                    };
                    std::future::poll_fn(|context| {
                        let _polling = Polling(call.0, now());
                        future.poll_unpin(context)
                    })
                    .await;
                }
                _ => run(std::slice::from_ref(step), caller),
            }
        }
    })
}

/// The figures of a series or a path, in milliseconds.
#[derive(Clone, Debug, Default, PartialEq)]
struct Figures {
    count: u64,
    sum: u64,
    own: u64,
    busy: u64,
    oldest: Option<u64>,
    /// These two are only for a series.
    longest_poll: Option<u64>,
    slowest: Vec<u64>,
}

fn expected(calls: &mut [Noted]) -> BTreeMap<String, Figures> {
    let mut all = BTreeMap::<String, Figures>::new();
    for (id, call) in calls.iter().enumerate().filter(|(_, call)| !call.is_read) {
        let mut callers = std::iter::successors(call.caller, |caller| calls[*caller].caller);
        let is_recursive = callers.any(|caller| calls[caller].path == call.path);
        let callees: Vec<_> = calls
            .iter()
            .filter(|callee| callee.caller == Some(id))
            .collect();
        let is_own = |time: &u64| {
            !callees
                .iter()
                .any(|callee| (callee.start..callee.end.unwrap()).contains(time))
        };
        let polls = || {
            call.polls
                .iter()
                .flatten()
                .map(|poll| poll.end - poll.start)
        };
        for (key, is_path) in [(call.series.clone(), false), (call.path.join(" > "), true)] {
            let figures = all.entry(key).or_default();
            let Some(end) = call.end else {
                figures.oldest = figures.oldest.max(Some(now() - call.start));
                continue;
            };
            figures.count += 1;
            figures.own += (call.start..end).filter(is_own).count() as u64;
            if !(is_path && is_recursive) {
                figures.sum += end - call.start;
                figures.busy += polls().sum::<u64>();
            }
            if !is_path {
                figures.longest_poll = figures.longest_poll.max(polls().max());
                figures
                    .slowest
                    .extend(call.series.starts_with('c').then_some(end - call.start));
                figures.slowest.sort_by(|a, b| b.cmp(a));
                figures.slowest.truncate(3);
            }
        }
    }
    calls
        .iter_mut()
        .for_each(|call| call.is_read = call.end.is_some());
    all
}

fn reported(snapshot: &Snapshot, noted: &[Noted]) -> BTreeMap<String, Figures> {
    let millis = |time: Duration| time.as_millis() as u64;
    let of_series = snapshot
        .iter()
        .filter(|row| !row.interval().is_idle())
        .map(|row| {
            let calls = row.interval().calls().unwrap();
            let by_its_id = |slow: &metertree::data::SlowCall| {
                let call = &noted[slow.values().next().unwrap().1.parse::<usize>().unwrap()];
                assert_eq!(millis(slow.duration()), call.end.unwrap() - call.start);
                millis(slow.duration())
            };
            let figures = Figures {
                count: calls.count(),
                sum: calls.durations().map_or(0, |all| all.sum() / 1_000_000) as u64,
                own: calls.self_time().map_or(0, millis),
                busy: calls.busy().map_or(0, millis),
                oldest: calls.oldest().map(millis),
                longest_poll: calls.longest_poll().map(millis),
                slowest: calls.slowest().iter().map(by_its_id).collect(),
            };
            (row.id().to_string(), figures)
        });
    let of_paths = snapshot.paths().iter().map(|calls| {
        let figures = Figures {
            count: calls.count(),
            sum: millis(calls.sum()),
            own: millis(calls.self_time()),
            busy: calls.busy().map_or(0, millis),
            oldest: calls.oldest().map(millis),
            ..Figures::default()
        };
        (calls.path().to_string(), figures)
    });
    of_series.chain(of_paths).collect()
}

/// A difference poisons the world, so that no step of the program can catch it.
fn compare() {
    let world = &mut *world();
    let snapshot = world
        .reader
        .get_or_insert_with(metertree::groups::reader)
        .get_value_and_reset();
    let reported = reported(&snapshot, &world.calls);
    assert_eq!(reported, expected(&mut world.calls));
    world.compared += reported.len();
}

#[test]
fn random_programs_agree_with_the_model() {
    on_manual_clock(|| {
        for seed in 0..400 {
            let mut random = Rng::with_seed(seed);
            world().calls.clear();
            world().spawned = (0..3).map(|_| random_body(&mut random, 5, true)).collect();
            let mut tasks = Vec::new();
            loop {
                let spawned = std::mem::take(&mut world().spawned);
                tasks.extend(
                    spawned
                        .into_iter()
                        .map(|body| AssertUnwindSafe(run_async(body, None)).catch_unwind()),
                );
                if tasks.is_empty() {
                    break;
                }
                // A task is polled, or now and then dropped, on this thread or on a new one.
                let mut task = tasks.swap_remove(random.usize(..tasks.len()));
                let is_dropped = random.u8(..40) == 0;
                let turn =
                    move || (!is_dropped && poll(Pin::new(&mut task)).is_pending()).then_some(task);
                tasks.extend(match random.u8(..10) {
                    0 => std::thread::spawn(turn).join().unwrap(),
                    _ => turn(),
                });
                work(random.u64(..4));
            }
            compare();
        }
        assert!(world().compared > 5_000, "{}", world().compared);
    });
}
