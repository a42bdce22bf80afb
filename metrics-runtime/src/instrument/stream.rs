//! A returned stream, measured as one call from its first poll to its end.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures_core::Stream;
use pin_project_lite::pin_project;

use super::call::Call;
use super::future::poll_measured;
use super::site::Series;
use crate::data::Outcome;

pin_project! {
    #[must_use = "streams do nothing unless they are polled"]
    pub struct MeasuredStream<T, S: Series, E> {
        #[pin]
        stream: T,
        // After the stream, so that a cancelled call includes the stream's destructor.
        call: Call<S>,
        is_error: E,
        failed: bool,
    }

    impl<T, S: Series, E> PinnedDrop for MeasuredStream<T, S, E> {
        fn drop(this: Pin<&mut Self>) {
            // Most readers stop at an error, and that is no cancellation.
            if this.failed {
                this.project().call.end_dropped(Outcome::Error);
            }
        }
    }
}

#[inline]
pub fn measure_stream<T: Stream, S: Series, E: Fn(&T::Item) -> bool>(
    stream: T,
    mut call: Call<S>,
    is_error: E,
) -> MeasuredStream<T, S, E> {
    call.await_first_poll();
    MeasuredStream {
        stream,
        call,
        is_error,
        failed: false,
    }
}

impl<T: Stream, S: Series, E: Fn(&T::Item) -> bool> Stream for MeasuredStream<T, S, E> {
    type Item = T::Item;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T::Item>> {
        let (mut this, mut next) = (self.project(), Poll::Pending);
        // To its call, a stream is a future that suspends after each item.
        let step = poll_fn(|context| {
            next = this.stream.as_mut().poll_next(context);
            match &next {
                Poll::Ready(None) => return Poll::Ready(*this.failed),
                Poll::Ready(Some(item)) => *this.failed |= (this.is_error)(item),
                Poll::Pending => {}
            }
            Poll::Pending
        });
        let finish = |call: &mut Call<S>, failed: &bool| call.finish_call(*failed);
        let _ = poll_measured(pin!(step), this.call, &finish, context);
        next
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.stream.size_hint()
    }
}
