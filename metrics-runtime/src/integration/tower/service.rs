//! The service, future and body that follow a request to its end.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use http::{Request, Response};
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use tower_service::Service;

use super::endpoint::Endpoints;
use super::exchange::Exchange;
use super::{Head, Trailers};

/// Measures each request from its `call`. `U` says how far: [`Head`] or [`Trailers`].
#[derive(Clone)]
pub struct MetricsService<S, U = Head> {
    inner: S,
    endpoints: Arc<Endpoints>,
    until: PhantomData<U>,
}

impl<S, U> MetricsService<S, U> {
    pub(super) fn new(inner: S, endpoints: Arc<Endpoints>) -> Self {
        Self {
            inner,
            endpoints,
            until: PhantomData,
        }
    }

    #[inline]
    fn begin<B>(&mut self, request: Request<B>) -> ResponseFuture<S::Future, U>
    where
        S: Service<Request<B>>,
    {
        let mut exchange = (!cfg!(metertree_off))
            .then(|| Exchange::begin(self.endpoints.of(&request), request.headers()));
        ResponseFuture {
            inner: match &mut exchange {
                Some(exchange) => exchange.run(|| self.inner.call(request)),
                None => self.inner.call(request),
            },
            exchange,
            until: PhantomData,
        }
    }
}

impl<S, In, Out> Service<Request<In>> for MetricsService<S, Head>
where
    S: Service<Request<In>, Response = Response<Out>>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future, Head>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        self.begin(request)
    }
}

impl<S, In, Out> Service<Request<In>> for MetricsService<S, Trailers>
where
    S: Service<Request<In>, Response = Response<Out>>,
{
    type Response = Response<ResponseBody<Out>>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future, Trailers>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        self.begin(request)
    }
}

impl<S: fmt::Debug, U> fmt::Debug for MetricsService<S, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MetricsService").field(&self.inner).finish()
    }
}

pin_project! {
    /// The future of a [`MetricsService`]. Dropped unfinished, its request counts as cancelled.
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<F, U = Head> {
        #[pin]
        inner: F,
        exchange: Option<Exchange>,
        until: PhantomData<U>,
    }
}

impl<F, U, Out, E> ResponseFuture<F, U>
where
    F: Future<Output = Result<Response<Out>, E>>,
{
    /// Gives the exchange too if it goes on, which only that of a gRPC call does.
    #[inline]
    fn poll_head(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        to_trailers: bool,
    ) -> Poll<(F::Output, Option<Box<Exchange>>)> {
        let this = self.project();
        let Some(exchange) = this.exchange else {
            return this.inner.poll(context).map(|result| (result, None));
        };
        let result = ready!(exchange.poll(|| this.inner.poll(context)));
        match &result {
            Ok(response) => {
                let has_trailers = exchange.saw_head(response.status(), response.headers());
                if has_trailers && to_trailers {
                    exchange.await_trailers();
                    return Poll::Ready((result, this.exchange.take().map(Box::new)));
                }
            }
            Err(_) => exchange.saw_error(),
        }
        *this.exchange = None;
        Poll::Ready((result, None))
    }
}

impl<F, Out, E> Future for ResponseFuture<F, Head>
where
    F: Future<Output = Result<Response<Out>, E>>,
{
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        self.poll_head(context, false).map(|(result, _)| result)
    }
}

impl<F, Out, E> Future for ResponseFuture<F, Trailers>
where
    F: Future<Output = Result<Response<Out>, E>>,
{
    type Output = Result<Response<ResponseBody<Out>>, E>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let (result, exchange) = ready!(self.poll_head(context, true));
        Poll::Ready(result.map(|response| response.map(|inner| ResponseBody { inner, exchange })))
    }
}

impl<F, U> fmt::Debug for ResponseFuture<F, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}

pin_project! {
    /// A response's body, unchanged. That of a gRPC call ends the measurement with its trailers,
    /// and counts as cancelled if it is dropped before them.
    pub struct ResponseBody<B> {
        #[pin]
        inner: B,
        // Boxed, since every response would otherwise be copied with room for it.
        exchange: Option<Box<Exchange>>,
    }
}

impl<B: Body> Body for ResponseBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let mut this = self.project();
        let Some(exchange) = this.exchange else {
            return this.inner.poll_frame(context);
        };
        let frame = ready!(exchange.poll(|| this.inner.as_mut().poll_frame(context)));
        match &frame {
            // A server does not poll a body again that says it has ended.
            Some(Ok(data)) if data.is_data() && !this.inner.is_end_stream() => {
                exchange.suspend();
                return Poll::Ready(frame);
            }
            Some(Ok(last)) => exchange.saw_end(last.trailers_ref()),
            None => exchange.saw_end(None),
            Some(Err(_)) => exchange.saw_error(),
        }
        *this.exchange = None;
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

/// Outer layers make their own empty responses this way.
impl<B: Default> Default for ResponseBody<B> {
    fn default() -> Self {
        Self {
            inner: B::default(),
            exchange: None,
        }
    }
}

impl<B: fmt::Debug> fmt::Debug for ResponseBody<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ResponseBody").field(&self.inner).finish()
    }
}
