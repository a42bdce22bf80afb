//! Beside the attributes and traits of other crates.

use super::{KIND, measure};
use crate::support::*;

#[measure]
#[tokio::main(flavor = "current_thread")]
async fn main_inside(text: &str) -> Result<u8, std::num::ParseIntError> {
    tokio::task::yield_now().await;
    work();
    text.parse()
}

#[tokio::main(flavor = "current_thread")]
#[measure]
async fn main_outside(text: &str) -> Result<u8, std::num::ParseIntError> {
    main_inside_a_task().await;
    Ok(text.parse::<u8>()? + 1)
}

async fn main_inside_a_task() {
    tokio::spawn(async { work() }).await.unwrap();
}

#[test]
fn tokio_main_in_either_order() {
    assert_eq!((main_inside("1"), main_outside("1")), (Ok(1), Ok(2)));
    assert!(main_inside("x").is_err() && main_outside("x").is_err());
    for name in ["main_inside", "main_outside"] {
        assert_eq!(outcomes(here!(name)), [1, 1, 0, 0]);
        KIND.assert_took(here!(name), WORK);
    }
}

#[measure]
#[test]
fn before_test() {
    assert_eq!(outcomes(here!("before_test")), [0; 4]);
}

#[test]
#[measure]
#[should_panic = "on purpose"]
fn after_test() {
    KIND.assert_in_flight(here!("after_test"), 1);
    panic!("on purpose");
}

#[measure]
#[tokio::test]
async fn before_tokio_test() -> Result<(), tokio::task::JoinError> {
    tokio::spawn(async {}).await?;
    KIND.assert_in_flight(here!("before_tokio_test"), 1);
    Ok(())
}

#[cfg(feature = "tracing")]
mod spans {
    use tracing::{Span, info, instrument};

    use super::*;

    /// Not `Debug`, so it has to be skipped by name.
    struct Pool(u8);
    struct State<T>(T);

    type Name = Result<&'static str, &'static str>;

    async fn span_name() -> Name {
        pause().await;
        work();
        Ok(Span::current().metadata().ok_or("no span")?.name())
    }

    #[measure]
    #[instrument(skip(pool), fields(size = pool.0, hint = _hint), err)]
    async fn outside(State(pool): State<Pool>, _: Pool, _hint: u8) -> Name {
        info!(size = pool.0);
        span_name().await
    }

    #[instrument(skip(pool), ret, err)]
    #[measure(labels(size = pool.0))]
    async fn inside(State(pool): State<Pool>) -> Name {
        info!(size = pool.0);
        span_name().await
    }

    #[measure]
    #[instrument]
    #[allow(clippy::manual_async_fn)]
    fn returned() -> impl Future<Output = Name> {
        async move { span_name().await }
    }

    #[async_trait::async_trait]
    trait Store {
        async fn first(&self) -> Name;
        async fn second(&self) -> Name;
    }

    #[measure(labels(size = self.0))]
    #[async_trait::async_trait]
    impl Store for Pool {
        #[measure(labels(own = true))]
        #[instrument(skip(self))]
        async fn first(&self) -> Name {
            span_name().await
        }

        #[instrument(skip(self), err)]
        async fn second(&self) -> Name {
            span_name().await
        }
    }

    #[test]
    fn a_span_still_covers_the_awaited_work() {
        let _subscriber = tracing::subscriber::set_default(tracing_subscriber::registry());
        assert_eq!(block_on(outside(State(Pool(1)), Pool(2), 3)), Ok("outside"));
        assert_eq!(block_on(inside(State(Pool(1)))), Ok("inside"));
        assert_eq!(block_on(returned()), Ok("returned"));
        assert_eq!(block_on(Pool(1).first()), Ok("first"));
        assert_eq!(block_on(Pool(1).second()), Ok("second"));
        for name in [
            "outside",
            "inside{size=1}",
            "returned",
            "Pool.Store.first{own=true,size=1}",
            "Pool.Store.second{size=1}",
        ] {
            assert_eq!(outcomes(here!(name)), [1, 0, 0, 0]);
            KIND.assert_took(here!(name), WORK);
        }
    }

    #[test]
    fn a_sigil_is_not_an_exit() {
        #[measure]
        async fn measured(page: [u8; 2048]) {
            tracing::debug!(?WORK, again = ?WORK);
            std::future::ready(page).await;
        }

        async fn plain(page: [u8; 2048]) {
            tracing::debug!(?WORK, again = ?WORK);
            std::future::ready(page).await;
        }

        assert!(size_of_val(&measured([0; 2048])) <= size_of_val(&plain([0; 2048])) + 128);
    }
}

#[cfg(feature = "tower")]
mod services {
    use std::task::{Context, Poll};

    use axum::extract::{Path, State};
    use axum::http::{Request, StatusCode};
    use axum::response::IntoResponse;
    use axum::{Router, body::Body, routing::get};
    use futures_util::FutureExt;
    use futures_util::future::BoxFuture;
    use log::info;
    use tower::{Service, ServiceExt};

    use super::*;

    #[measure(labels(id))]
    async fn item(State(stock): State<u8>, Path(id): Path<u8>) -> impl IntoResponse {
        info!("item {id}");
        pause_and_wake().await;
        let left = stock.checked_sub(id).ok_or(StatusCode::NOT_FOUND)?;
        Ok::<_, StatusCode>(left.to_string())
    }

    async fn pause_and_wake() {
        tokio::task::yield_now().await;
        work();
    }

    /// Nothing says that its response or error is `'static`.
    struct Gate<S>(S);

    #[measure]
    impl<S> Service<Request<Body>> for Gate<S>
    where
        S: Service<Request<Body>, Response: Default, Future: Send + 'static>,
    {
        type Response = S::Response;
        type Error = S::Error;
        type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

        fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
            std::task::ready!(self.0.poll_ready(context))?;
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, request: Request<Body>) -> Self::Future {
            info!("{}", request.uri());
            if request.uri() == "/" {
                return Box::pin(async {
                    work();
                    Ok(S::Response::default())
                });
            }
            self.0.call(request).boxed()
        }
    }

    #[tokio::test]
    async fn a_handler_behind_generic_middleware() {
        let router = Router::new().route("/{id}", get(item)).with_state(5);
        for (path, status) in [("/", 200), ("/2", 200), ("/9", 404)] {
            let request = Request::get(path).body(Body::empty()).unwrap();
            let response = Gate(router.clone()).oneshot(request).await.unwrap();
            assert_eq!(response.status(), status);
        }
        assert_eq!(outcomes(here!("item{id=2}")), [1, 0, 0, 0]);
        assert_eq!(outcomes(here!("item{id=9}")), [0, 1, 0, 0]);
        let call = here!("Gate.Service<Request<Body>>.call");
        assert_eq!(outcomes(call), [3, 0, 0, 0]);
        KIND.assert_took(call, WORK);
    }
}
