//! Futures that tell a call when it starts, waits and ends.

use std::fmt;
use std::panic::UnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::call::Call;
use super::returns::Returns;
use super::site::Series;

pin_project! {
    /// What a measured body awaits, so that its call knows when it is suspended.
    pub struct Watched<'a, F, S: Series> {
        #[pin]
        future: F,
        call: &'a mut Call<S>,
    }
}

// No panic leaves a call half updated.
impl<F: UnwindSafe, S: Series> UnwindSafe for Watched<'_, F, S> {}

#[inline]
pub fn watch<F: IntoFuture, S: Series>(
    (future,): (F,),
    call: &mut Call<S>,
) -> Watched<'_, F::IntoFuture, S> {
    Watched {
        future: future.into_future(),
        call,
    }
}

impl<F: Future, S: Series> Future for Watched<'_, F, S> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.call.before_poll();
        let poll = this.future.poll(context);
        if poll.is_pending() {
            this.call.suspend();
        }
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
    call.before_poll();
    let polling = Polling(call);
    let poll = future.poll(context);
    match &poll {
        Poll::Ready(output) => finish(polling.0, output),
        Poll::Pending => polling.0.suspend(),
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
