use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use metertree::data::{Calls, Outcome};

pub use metertree as reexported;

/// What the attribute under test measures.
pub struct Kind {
    pub timed: bool,
    pub in_flight: bool,
}

impl Kind {
    /// Asserts that the shortest call took at least `least`, if calls are timed.
    #[track_caller]
    pub fn assert_took(&self, name: &str, least: Duration) {
        let shortest = calls(name).durations().map(|durations| durations.min());
        assert_eq!(shortest.is_some(), self.timed);
        // The cycle counter is calibrated, not exact.
        assert!(
            shortest.is_none_or(|nanos| u128::from(nanos) >= least.as_nanos() * 95 / 100),
            "{shortest:?}"
        );
    }

    #[track_caller]
    pub fn assert_in_flight(&self, name: &str, expected: u64) {
        assert_eq!(calls(name).in_flight(), self.in_flight.then_some(expected));
    }
}

/// The path of something in the calling module.
macro_rules! here {
    ($name:expr) => {
        &format!("{}.{}", module_path!().replace("::", "."), $name)
    };
}

/// A macro that the attributes cannot see through, so that the body has to be nested.
macro_rules! opaque {
    ($($tokens:tt)*) => { $($tokens)* };
}

macro_rules! bail {
    ($error:expr) => {
        return Err($error.into())
    };
}

pub(crate) use {bail, here, opaque};

/// The calls so far of the series that displays as `name`.
#[track_caller]
pub fn calls(name: &str) -> Calls {
    let snapshot = metertree::snapshot();
    let Some(series) = snapshot
        .iter()
        .find(|series| series.id().to_string() == name)
    else {
        let stem = name.split(['{', '.']).take(3).collect::<Vec<_>>().join(".");
        panic!("no series {name} among {:#?}", named(&stem));
    };
    series.total().calls().expect("a function").clone()
}

/// Ok, errors, panics, cancelled.
#[track_caller]
pub fn outcomes(name: &str) -> [u64; 4] {
    let calls = calls(name);
    [
        Outcome::Ok,
        Outcome::Error,
        Outcome::Panic,
        Outcome::Cancelled,
    ]
    .map(|outcome| calls.of(outcome))
}

/// The series whose names start with `prefix`, sorted, as they display after it.
pub fn named(prefix: &str) -> Vec<String> {
    let snapshot = metertree::snapshot();
    let names = snapshot.iter().map(|series| series.id().to_string());
    let mut names: Vec<_> = names
        .filter_map(|name| Some(name.strip_prefix(prefix)?.to_owned()))
        .collect();
    names.sort();
    names
}

pub fn poll_once<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = poll_once(future.as_mut()) {
            return output;
        }
    }
}

/// Pending once.
pub fn pause() -> impl Future<Output = ()> + Send + Sync + Unpin + Clone {
    #[derive(Clone)]
    struct Pause(bool);

    impl Future for Pause {
        type Output = ();

        fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
            if std::mem::replace(&mut self.0, true) {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        }
    }

    Pause(false)
}

pub const WORK: Duration = Duration::from_micros(200);

pub fn work() {
    std::thread::sleep(WORK);
}

/// Unwinds without the noise of the panic hook.
pub fn fail() -> ! {
    std::panic::resume_unwind(Box::new(42_u8))
}

#[track_caller]
pub fn assert_fails<T>(body: impl FnOnce() -> T) {
    let payload = catch_unwind(AssertUnwindSafe(body)).err().expect("a panic");
    assert_eq!(payload.downcast_ref(), Some(&42_u8));
}

/// Runs `body` in a destructor, while the thread unwinds.
pub fn while_unwinding(body: impl FnOnce()) {
    struct OnDrop<F: FnOnce()>(Option<F>);

    impl<F: FnOnce()> Drop for OnDrop<F> {
        fn drop(&mut self) {
            assert!(std::thread::panicking());
            self.0.take().unwrap()();
        }
    }

    assert_fails(|| {
        let _guard = OnDrop(Some(body));
        fail()
    });
}
