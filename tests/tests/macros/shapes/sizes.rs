//! A future grows by a constant for each attribute, whatever its body does with its arguments.

use std::borrow::Cow;
use std::hint::black_box;

use futures_util::FutureExt;

use super::{KIND, measure};
use crate::support::*;

const MOST: usize = 128;

pub struct Page {
    shop: &'static str,
    _bytes: [u8; 2048],
}

pub struct Json<T>(T);

fn page() -> Page {
    Page {
        shop: "north",
        _bytes: [0; 2048],
    }
}

async fn store<T>(value: T) -> Result<usize, ()> {
    pause().await;
    black_box(&value);
    Ok(1)
}

/// Declares each function as written and measured, with and without a macro that hides its exits.
macro_rules! compared {
    ($($(#[$options:meta])+ $name:ident $parameters:tt = $arguments:tt => $body:block)*) => {$(
        #[allow(unused_variables, clippy::too_many_arguments)]
        mod $name {
            use super::*;

            async fn plain $parameters -> Result<usize, ()> $body

            $(#[$options])+
            async fn seen $parameters -> Result<usize, ()> $body

            $(#[$options])+
            async fn hidden $parameters -> Result<usize, ()> {
                if black_box(false) {
                    bail!(());
                }
                $body
            }

            #[test]
            fn grows_by_a_constant() {
                let attributes = [$(stringify!($options)),+].len();
                let limit = size_of_val(&plain $arguments) + attributes * MOST;
                let (seen, hidden) = (seen $arguments, hidden $arguments);
                let sizes = [size_of_val(&seen), size_of_val(&hidden)];
                assert!(sizes.iter().all(|size| *size <= limit), "{sizes:?} over {limit}");
                assert_eq!([block_on(seen), block_on(hidden)], [block_on(plain $arguments); 2]);
                let series = named(here!(""));
                assert_eq!(series.len(), 2 * attributes, "{series:?}");
                for name in series {
                    assert_eq!(outcomes(here!(name)), [1, 0, 0, 0]);
                }
            }
        }
    )*};
}

compared! {
    #[measure]
    kept(page: Page) = (page()) => { pause().await; Ok(page.shop.len()) }

    #[measure]
    given_away(page: Page) = (page()) => { store(page).await }

    #[measure]
    dropped_early(page: Page) = (page()) => { drop(Json(page).0.shop.to_owned()); store(()).await }

    #[measure]
    ignored(_: Page, unused: Page, _spare: Page, page: Page) = (page(), page(), page(), page()) => { store(page).await }

    #[measure]
    taken_apart(Json(first): Json<Page>, (_, second): (Page, Page)) = (Json(page()), (page(), page())) => {
        store(first).await?;
        store(second).await
    }

    #[measure]
    awaited(future: impl Future<Output = Result<usize, ()>>) = (store(page())) => { future.await }

    #[measure]
    elided(texts: impl Iterator<Item = &str>, name: impl Into<Cow<'_, str>>, page: Page) = (["a"].into_iter(), "b", page()) => {
        store((texts, name, page)).await
    }

    #[measure(labels(shop = page.shop))]
    labelled(mut page: Page, _: u8, (a, b): (u8, u8)) = (page(), 0, (1, 2)) => {
        page = black_box(page);
        store(page).await
    }

    #[measure(labels(shop = page.shop, large = count > 5, hint = _hint), error_labels(kind = |()| "unit"))]
    labelled_pattern(Json(page): Json<Page>, (mut count, other): (u8, u8), _hint: u8) = (Json(page()), (9, 0), 1) => {
        count += 1;
        store((page, count)).await
    }

    #[measure(labels(a), is_error = Result::is_err)]
    many_references(a: &str, b: &str, c: &str, d: &str, e: &str, f: &str, g: &str, h: &str) = ("", "", "", "", "", "", "", "") => {
        store([a, b, c, d, e, f, g, h]).await
    }

    #[metertree::counted(labels(shop = page.shop))]
    #[metertree::metered(labels(size = page.shop.len()))]
    stacked(page: Page) = (page()) => { store(page).await }
}

#[test]
fn the_labels_of_a_pattern_are_its_values() {
    #[measure(labels(shop = page.shop, large = count > 5, hint = _hint, next = rest.next()))]
    async fn subject(
        Json(page): Json<Page>,
        &(count, _): &(u8, u8),
        _hint: u8,
        mut rest: std::ops::Range<u8>,
    ) -> (&'static str, Option<u8>) {
        (page.shop, rest.next())
    }

    assert_eq!(block_on(subject(Json(page()), &(9, 0), 1, 4..7)), ("north", Some(5)));
    let name = "the_labels_of_a_pattern_are_its_values.subject{shop=north,large=true,hint=1,next=4}";
    assert_eq!(outcomes(here!(name)), [1, 0, 0, 0]);
}

macro_rules! callers {
    ($module:ident, $page:ident, $($attribute:tt)*) => {
        mod $module {
            use super::*;

            pub struct Order(pub Page);

            pub trait Shop: Sized {
                async fn place(self, $page: Page) -> Result<usize, ()>;

                $($attribute)*
                async fn provided(self, $page: Page) -> Result<usize, ()> {
                    opaque!(self.place($page).await)
                }
            }

            impl Shop for Order {
                $($attribute)*
                async fn place(self, $page: Page) -> Result<usize, ()> {
                    opaque!(store((self.0, $page)).await)
                }
            }

            $($attribute)*
            pub fn returned($page: Page) -> impl Future<Output = Result<usize, ()>> + Send {
                Order(super::page()).provided($page)
            }

            $($attribute)*
            pub async fn forever($page: Page) -> ! {
                opaque!(store($page).await.unwrap());
                loop {
                    pause().await;
                }
            }
        }
    };
}

callers!(bare, page,);
callers!(measured, page, #[measure(labels(shop = page.shop))]);

#[test]
fn each_level_of_calls_adds_a_constant() {
    let (plain, future) = (bare::returned(page()), measured::returned(page()));
    assert!(size_of_val(&future) <= size_of_val(&plain) + 3 * MOST);
    assert_eq!(block_on(future), Ok(1));
    for name in ["returned", "Shop.provided", "Order.Shop.place"] {
        let name = format!("measured.{name}{{shop=north}}");
        assert_eq!(outcomes(here!(name)), [1, 0, 0, 0]);
        KIND.assert_in_flight(here!(name), 0);
    }
}

#[test]
fn a_future_that_never_ends() {
    let (plain, future) = (bare::forever(page()), measured::forever(page()));
    assert!(size_of_val(&future) <= size_of_val(&plain) + MOST);
    assert!(future.map(|_| ()).now_or_never().is_none());
    assert_eq!(outcomes(here!("measured.forever{shop=north}")), [0, 0, 0, 1]);
}

impl Page {
    async fn plain(self) -> Result<usize, ()> {
        store(self).await
    }

    #[measure(labels(shop = self.shop))]
    async fn labelled(self) -> Result<usize, ()> {
        store(self).await
    }
}

#[test]
fn a_label_may_borrow_self() {
    let future = page().labelled();
    assert!(size_of_val(&future) <= size_of_val(&page().plain()) + MOST);
    assert_eq!(block_on(future), Ok(1));
    assert_eq!(outcomes(here!("Page.labelled{shop=north}")), [1, 0, 0, 0]);
}

#[cfg(feature = "tracing")]
#[test]
fn above_a_span() {
    #[tracing::instrument(skip_all)]
    async fn plain(page: Page) -> Result<usize, ()> {
        opaque!(store(page).await)
    }

    #[measure]
    #[tracing::instrument(skip_all)]
    async fn subject(page: Page) -> Result<usize, ()> {
        opaque!(store(page).await)
    }

    let future = subject(page());
    assert!(size_of_val(&future) <= size_of_val(&plain(page())) + MOST);
    assert_eq!(block_on(future), Ok(1));
    assert_eq!(outcomes(here!("above_a_span.subject")), [1, 0, 0, 0]);
}
