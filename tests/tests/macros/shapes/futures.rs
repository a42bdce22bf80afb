//! A future is measured from its first poll to its end, however the function provides it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture};

use super::{KIND, measure};
use crate::support::*;

type Done = Result<(), ()>;
type Alias<'a> = Pin<Box<dyn Future<Output = Done> + Send + 'a>>;

#[derive(Clone, Copy)]
enum End {
    Ok,
    Err,
    Panic,
}

async fn job(end: End) -> Done {
    work();
    pause().await;
    match end {
        End::Ok => Ok(()),
        End::Err => Err(()),
        End::Panic => fail(),
    }
}

/// Takes a measured `job` through every way to end.
#[track_caller]
fn check<F: Future<Output = Done>>(name: &str, start: impl Fn(End) -> F) {
    drop(start(End::Ok));

    let mut idle = Box::pin(start(End::Ok));
    std::thread::sleep(Duration::from_millis(2));
    let first_poll = Instant::now();
    assert!(poll_once(idle.as_mut()).is_pending());
    KIND.assert_in_flight(name, 1);
    assert_eq!(outcomes(name), [0; 4]);
    assert_eq!(block_on(idle.as_mut()), Ok(()));
    let longest = first_poll.elapsed().as_nanos() * 105 / 100;
    assert_eq!(
        outcomes(name),
        [1, 0, 0, 0],
        "recorded before the future is dropped"
    );
    assert!(
        calls(name)
            .durations()
            .is_none_or(|durations| durations.sum() <= longest)
    );
    drop(idle);

    assert_eq!(block_on(start(End::Err)), Err(()));

    let mut panicking = Box::pin(start(End::Panic));
    assert_fails(|| block_on(panicking.as_mut()));
    assert_eq!(outcomes(name), [1, 1, 1, 0]);
    drop(panicking);

    let [mut dropped, mut unwound] = [(); 2].map(|()| Box::pin(start(End::Ok)));
    assert!(poll_once(dropped.as_mut()).is_pending() && poll_once(unwound.as_mut()).is_pending());
    drop(dropped);
    while_unwinding(|| drop(unwound));
    while_unwinding(|| assert_eq!(block_on(start(End::Ok)), Ok(())));

    assert_eq!(outcomes(name), [2, 1, 1, 2]);
    KIND.assert_took(name, WORK);
    KIND.assert_in_flight(name, 0);
}

fn sendable<F: Send>(future: F) -> F {
    future
}

macro_rules! checked {
    ($($(#[$attribute:meta])* [$($keyword:tt)*] $name:ident $parameters:tt $(-> $output:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        $($keyword)* $name $parameters $(-> $output)? $body

        mod $name {
            #[test]
            fn is_measured() {
                super::check(&module_path!().replace("::", "."), super::$name);
            }
        }
    )*};
}

// A macro in its signature keeps an `async fn` from unfolding.
checked! {
    #[measure]
    [async fn] asynchronous(end: End) -> Done { job(end).await?; Ok(()) }

    #[measure]
    [async fn] hidden_await(end: End) -> Done { opaque!(job(end).await) }

    #[measure]
    [async fn] hidden_return(end: End) -> Done { if job(end).await.is_err() { bail!(()) } Ok(()) }

    #[measure]
    [async fn] folded(end: opaque!(End)) -> Done { job(end).await?; Ok(()) }

    #[measure]
    [async fn] folded_with_hidden_exits(end: opaque!(End)) -> Done { if opaque!(job(end).await).is_err() { bail!(()) } Ok(()) }

    #[measure]
    [fn] opaque(end: End) -> impl Future<Output = Done> + Send + 'static { job(end) }

    #[measure]
    [fn] opaque_with_exits(end: End) -> impl std::future::Future<Output = Done> {
        if let End::Err = end { opaque!(return job(end)); }
        job(end)
    }

    #[measure]
    [fn] pinned(end: End) -> Pin<Box<dyn Future<Output = Done>>> { Box::pin(job(end)) }

    #[measure]
    [fn] branches(end: End) -> BoxFuture<'static, Done> {
        match end {
            End::Ok => Box::pin(job(end)),
            End::Err => return async move { job(end).await }.boxed(),
            End::Panic => job(end).boxed(),
        }
    }

    #[measure]
    [fn] local(end: End) -> LocalBoxFuture<'static, Done> { async move { job(end).await }.boxed_local() }

    #[measure]
    [fn] unpinned(end: End) -> Box<dyn Future<Output = Done> + Unpin> { Box::new(job(end).boxed()) }

    #[measure]
    [fn] alias_of_a_block(end: End) -> Alias<'static> { Box::pin(async move { job(end).await?; Ok(()) }) }

    #[measure]
    [fn] pinned_opaque(end: End) -> Pin<Box<impl Future<Output = Done>>> { let boxed = Box::pin(job(end)); opaque!(boxed) }

    #[measure]
    [fn] own_boxes(end: End) -> BoxFuture<'static, Done> {
        if let End::Err = end { return async move { job(end).await }.boxed(); }
        match end {
            End::Ok => Box::pin(job(end)),
            _ => { Box::pin(async move { job(end).await }) }
        }
    }

    #[measure(future)]
    [fn] declared_alias(end: End) -> Alias<'static> { job(end).boxed() }

    #[measure]
    [fn] alias(end: End) -> Alias<'static> { opaque!(job(end).boxed()) }

    #[measure]
    [fn] every_auto_trait(end: End) -> Pin<Box<dyn Future<Output = Done> + UnwindSafe + Sync + Unpin + Send>> {
        std::convert::identity(Box::pin(AssertUnwindSafe(Box::pin(job(end)))))
    }
}

struct Worker;

trait Native {
    async fn required(&self, end: End) -> Done;

    #[measure]
    async fn provided(&self, end: End) -> Done {
        job(end).await
    }

    fn desugared(&self, end: End) -> impl Future<Output = Done> + Send;
}

#[measure]
impl Native for Worker {
    async fn required(&self, end: End) -> Done {
        job(end).await
    }

    async fn desugared(&self, end: End) -> Done {
        opaque!(job(end).await)
    }
}

#[test]
fn native_trait_methods() {
    check(here!("Worker.Native.required"), |end| {
        sendable(Worker.required(end))
    });
    check(here!("Native.provided"), |end| {
        sendable(Native::provided(&Worker, end))
    });
    check(here!("Worker.Native.desugared"), |end| {
        Worker.desugared(end)
    });
}

#[async_trait]
trait Dynamic<const WAY: u8>: Sync {
    async fn run(&self, end: End) -> Done;

    #[measure]
    async fn provided(&self, end: End) -> Done {
        job(end).await
    }
}

#[async_trait]
impl Dynamic<0> for Worker {
    #[measure]
    async fn run(&self, end: End) -> Done {
        job(end).await
    }
}

#[measure]
#[async_trait]
impl Dynamic<1> for Worker {
    async fn run(&self, end: End) -> Done {
        job(end).await
    }
}

#[async_trait]
#[measure]
impl Dynamic<2> for Worker {
    async fn run(&self, end: End) -> Done {
        job(end).await
    }
}

#[test]
fn async_trait_in_every_position() {
    check(here!("Worker.Dynamic<0>.run"), |end| {
        Dynamic::<0>::run(&Worker, end)
    });
    check(here!("Worker.Dynamic<1>.run"), |end| {
        Dynamic::<1>::run(&Worker, end)
    });
    check(here!("Worker.Dynamic<2>.run"), |end| {
        Dynamic::<2>::run(&Worker, end)
    });
    check(here!("Dynamic.provided"), |end| {
        Dynamic::<0>::provided(&Worker, end)
    });
}

trait Service {
    type Future;

    fn call(&self, end: End) -> Self::Future;
}

#[measure]
impl Service for Worker {
    type Future = BoxFuture<'static, Done>;

    fn call(&self, end: End) -> Self::Future {
        job(end).boxed()
    }
}

#[test]
fn an_associated_future_is_recognised_on_a_block() {
    check(here!("Worker.Service.call"), |end| Worker.call(end));
}

/// Nothing says that `Output` outlives the box.
#[measure]
fn passed<Output>(future: BoxFuture<'_, Output>) -> BoxFuture<'_, Output> {
    future
}

struct Relay<Inner>(Inner);

impl<Reply, Inner: Service<Future = BoxFuture<'static, Reply>>> Service for Relay<Inner> {
    type Future = BoxFuture<'static, Reply>;

    #[measure]
    fn call(&self, end: End) -> Self::Future {
        self.0.call(end)
    }
}

#[test]
fn a_boxed_future_is_passed_on_without_a_new_bound() {
    check(here!("passed"), |end| passed(job(end).boxed()));
    struct Source;
    impl Service for Source {
        type Future = BoxFuture<'static, Done>;

        fn call(&self, end: End) -> Self::Future {
            job(end).boxed()
        }
    }
    check(here!("Relay.Service.call"), |end| Relay(Source).call(end));

    let text = String::from("borrowed");
    assert_eq!(block_on(passed(async { &text[1..] }.boxed())), "orrowed");
}

#[test]
fn options_see_the_output_behind_an_alias() {
    #[measure(is_error = |done| done.is_ok(), error_labels(kind = |()| "unit"))]
    fn inverted(end: End) -> Alias<'static> {
        job(end).boxed()
    }

    assert_eq!(block_on(inverted(End::Err)), Err(()));
    let name = here!("options_see_the_output_behind_an_alias.inverted{kind=unit}");
    assert_eq!(outcomes(name), [1, 0, 0, 0]);
}

mod namesake {
    use super::*;

    struct BoxFuture(u8);

    #[measure]
    fn build() -> BoxFuture {
        work();
        BoxFuture(1)
    }

    #[test]
    fn another_type_called_box_future_is_a_value() {
        assert_eq!(build().0, 1);
        assert_eq!(outcomes(here!("build")), [1, 0, 0, 0]);
        KIND.assert_took(here!("build"), WORK);
        KIND.assert_in_flight(here!("build"), 0);
    }
}

#[measure]
fn fails_to_start() -> BoxFuture<'static, ()> {
    work();
    fail()
}

#[test]
fn a_panic_before_the_future_exists_is_a_panic() {
    assert_fails(fails_to_start);
    assert_eq!(outcomes(here!("fails_to_start")), [0, 0, 1, 0]);
    KIND.assert_took(here!("fails_to_start"), WORK);
    KIND.assert_in_flight(here!("fails_to_start"), 0);
}

#[test]
fn bounds() {
    #[measure(labels(flag))]
    fn capable(
        flag: bool,
    ) -> impl Future<Output = bool> + Send + Sync + Unpin + UnwindSafe + Clone {
        std::future::ready(flag)
    }

    /// `T` need not outlive the box.
    #[measure]
    fn unbounded<T: Default>() -> LocalBoxFuture<'static, T> {
        Box::pin(async { T::default() })
    }

    /// A `Cell` may be sent, but a reference to one may not.
    #[measure(labels(shared = Rc::new(1)))]
    async fn owning(cell: Cell<u8>) -> Rc<u8> {
        pause().await;
        Rc::new(cell.get())
    }

    #[measure(labels(shared = Rc::new(1)))]
    async fn owning_nested(cell: Cell<u8>) -> Rc<u8> {
        opaque!(pause().await);
        Rc::new(cell.get())
    }

    let future = capable(true);
    assert!(block_on(future.clone()) && block_on(future));
    assert_eq!(outcomes(here!("bounds.capable{flag=true}")), [2, 0, 0, 0]);
    assert_eq!(block_on(unbounded::<u8>()), 0);
    assert_eq!(*block_on(sendable(owning(Cell::new(1)))), 1);
    assert_eq!(*block_on(sendable(owning_nested(Cell::new(1)))), 1);
}

#[test]
fn an_async_fn_stays_unwind_safe() {
    #[measure]
    async fn in_place() -> opaque!(()) {
        std::future::ready(()).await;
    }

    #[measure]
    async fn nested() -> opaque!(()) {
        opaque!(std::future::ready(()).await);
    }

    #[measure]
    async fn unfolded(text: String) {
        opaque!(std::future::ready(text).await);
    }

    let (in_place, nested, unfolded) = (in_place(), nested(), unfolded(String::new()));
    let run = || (block_on(in_place), block_on(nested), block_on(unfolded));
    assert!(std::panic::catch_unwind(run).is_ok());
}

#[test]
fn an_async_fn_does_nothing_before_its_first_poll() {
    #[measure(labels(name, state = state.replace(9)), max_series = 1)]
    async fn lazy(name: String, state: &Cell<u8>) {}

    let prefix = here!("an_async_fn_does_nothing_before_its_first_poll.lazy");
    let state = Cell::new(0);
    drop(lazy("dropped".into(), &state));
    let future = lazy("polled".into(), &state);
    assert_eq!((state.replace(1), named(prefix)), (0, vec![]));
    block_on(future);
    assert_eq!(named(prefix), ["{name=polled,state=1}"]);
}

#[test]
fn a_label_that_panics_ends_its_future() {
    fn failing() -> u8 {
        fail()
    }

    #[measure(labels(code = failing()))]
    async fn subject(_held: Rc<()>) {}

    let held = Rc::new(());
    let mut future = Box::pin(subject(held.clone()));
    assert_fails(|| poll_once(future.as_mut()));
    assert_eq!(Rc::strong_count(&held), 1);
    assert!(std::panic::catch_unwind(AssertUnwindSafe(|| poll_once(future.as_mut()))).is_err());
}

#[measure(labels(size))]
async fn conditional(#[cfg(false)] (size, _): (u8, u8), #[cfg(test)] [_, size]: [u8; 2]) {}

#[test]
fn a_label_may_come_from_either_of_two_conditional_patterns() {
    block_on(conditional([1, 2]));
    assert_eq!(outcomes(here!("conditional{size=2}")), [1, 0, 0, 0]);
}

#[measure]
async fn travels() {
    pause().await;
}

#[test]
fn a_future_may_end_on_another_thread() {
    let mut future = Box::pin(travels());
    assert!(poll_once(future.as_mut()).is_pending());
    std::thread::spawn(|| block_on(future)).join().unwrap();
    assert_eq!(outcomes(here!("travels")), [1, 0, 0, 0]);
    KIND.assert_in_flight(here!("travels"), 0);
}
