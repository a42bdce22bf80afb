//! The future of a measured `async fn`.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::call::Call;
use super::future::poll_measured;
use super::returns::Returns;
use super::site::Series;

pin_project! {
    /// The arguments move from `begin` into `future`, so the two can share their room.
    #[project = Stage]
    #[project_replace = Left]
    // With its tag hidden inside `F`, the optimiser would copy all of `F` to move a new one.
    #[repr(usize)]
    pub enum Unfolded<B, F, S: Series, E> {
        Unpolled { begin: B, finish: E },
        Running {
            #[pin]
            future: F,
            // After the future, so that a cancelled call includes the future's destructor.
            call: Call<S>,
            finish: E,
        },
        /// A label panicked.
        Failed,
    }
}

/// At the first poll, `begin` finds the call's series and gives the body.
#[inline]
pub fn unfolded<B, F, S, T, E>(_: Returns<T>, begin: B, finish: E) -> Unfolded<B, F, S, E>
where
    B: FnOnce(&mut Call<S>) -> F,
    F: Future<Output = T>,
    S: Series,
    E: Fn(&mut Call<S>, &T),
{
    Unfolded::Unpolled { begin, finish }
}

impl<B: FnOnce(&mut Call<S>) -> F, F, S: Series, E> Unfolded<B, F, S, E> {
    /// Apart from `poll`, so that a debug build has no copy of the future on the stack meanwhile.
    #[inline]
    fn begin(mut self: Pin<&mut Self>) {
        if let Left::Unpolled { begin, finish } = self.as_mut().project_replace(Self::Failed) {
            let (future, series) = Call::series_for(begin);
            self.set(Self::Running {
                future,
                call: Call::unpolled(series),
                finish,
            });
        }
    }
}

impl<B, F, S, E> Future for Unfolded<B, F, S, E>
where
    B: FnOnce(&mut Call<S>) -> F,
    F: Future,
    S: Series,
    E: Fn(&mut Call<S>, &F::Output),
{
    type Output = F::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        if let Self::Unpolled { .. } = *self {
            self.as_mut().begin();
        }
        let Stage::Running {
            future,
            call,
            finish,
        } = self.project()
        else {
            panic!("`async fn` resumed after panicking");
        };
        poll_measured(future, call, finish, context)
    }
}
