//! Futures that tell a call when it starts, waits and ends.

use std::fmt;
use std::panic::UnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::call::{Call, Exit};
use super::returns::Returns;
use super::site::Series;

pin_project! {
    /// What a measured body awaits. A call that is dropped while this is pending was cancelled,
    /// even if the thread is unwinding from some other panic.
    pub struct Watched<'a, F> {
        #[pin]
        future: F,
        exit: &'a mut Exit,
    }
}

// No panic leaves an `Exit` half updated.
impl<F: UnwindSafe> UnwindSafe for Watched<'_, F> {}

#[inline]
pub fn watch<F: IntoFuture, S: Series>(
    (future,): (F,),
    call: &mut Call<S>,
) -> Watched<'_, F::IntoFuture> {
    Watched {
        future: future.into_future(),
        exit: &mut call.exit,
    }
}

impl<F: Future> Future for Watched<'_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.exit.suspended = false;
        let poll = this.future.poll(context);
        this.exit.suspended = poll.is_pending();
        poll
    }
}

pin_project! {
    /// A returned future, measured from its first poll. Its type does not name the output, so it
    /// outlives whatever `F` outlives.
    #[must_use = "futures do nothing unless they are awaited or polled"]
    pub struct Measured<F, S: Series, E> {
        #[pin]
        future: F,
        // After the future, so that a cancelled call includes the future's destructor.
        call: Call<S>,
        finish: E,
    }
}

#[inline]
pub fn measure<F, S, T, E>(
    future: F,
    mut call: Call<S>,
    _: Returns<T>,
    finish: E,
) -> Measured<F, S, E>
where
    F: Future<Output = T>,
    S: Series,
    E: Fn(&mut Call<S>, &T),
{
    call.await_first_poll();
    Measured {
        future,
        call,
        finish,
    }
}

/// Ends a call whose poll unwinds. The future itself may be dropped only much later.
struct Polling<'a, S: Series>(&'a mut Call<S>);

impl<S: Series> Drop for Polling<'_, S> {
    fn drop(&mut self) {
        self.0.end_unfinished();
    }
}

impl<F: Future, S: Series, E: Fn(&mut Call<S>, &F::Output)> Future for Measured<F, S, E> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.call.begin_if_unpolled();
        poll_measured(this.future, this.call, this.finish, context)
    }
}

#[inline(always)]
pub(super) fn poll_measured<F: Future, S: Series>(
    future: Pin<&mut F>,
    call: &mut Call<S>,
    finish: &impl Fn(&mut Call<S>, &F::Output),
    context: &mut Context<'_>,
) -> Poll<F::Output> {
    call.exit.suspended = false;
    let polling = Polling(call);
    let poll = future.poll(context);
    match &poll {
        Poll::Ready(output) => finish(polling.0, output),
        Poll::Pending => polling.0.exit.suspended = true,
    }
    std::mem::forget(polling);
    poll
}

/// The clone is a call of its own.
impl<F: Clone, S: Series, E: Clone> Clone for Measured<F, S, E> {
    fn clone(&self) -> Self {
        Self {
            future: self.future.clone(),
            call: self.call.another(),
            finish: self.finish.clone(),
        }
    }
}

impl<F: fmt::Debug, S: Series, E> fmt::Debug for Measured<F, S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.future.fmt(f)
    }
}
