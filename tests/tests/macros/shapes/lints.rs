//! An attribute adds no warning, and takes none away. Clippy runs over this file too.

#![deny(
    warnings,
    clippy::pedantic,
    clippy::nursery,
    unused_qualifications,
    unused_results
)]
#![forbid(
    unreachable_code,
    unused_braces,
    unused_parens,
    unused_labels,
    unused_imports
)]
#![allow(clippy::missing_const_for_fn)]

use std::pin::Pin;

use metertree::{Counter, Family, Label, Metrics, time};

use super::measure;
use crate::support::{bail, block_on, here, opaque, outcomes, pause};

#[derive(Label)]
enum Fault {
    Full,
}

#[derive(Metrics)]
struct Counts {
    #[metric(labels(topic))]
    puts: Family<Counter>,
}

struct Queue(String);

#[measure(labels(size = self.0.len()), error_labels(fault))]
impl Queue {
    fn plain(&self) -> usize {
        const SPARE: usize = 1;
        self.0.len() + SPARE
    }

    fn nested(
        self,
        mut item: String,
        _hint: String,
        _: u8,
        (a, _b): (u8, u8),
    ) -> Result<String, Fault> {
        if a > 0 {
            bail!(Fault::Full);
        }
        item.push_str(&self.0);
        Ok(item)
    }

    async fn later(&self, item: String, _hint: u8) -> Result<String, Fault> {
        opaque!(pause().await);
        Ok(item)
    }

    async fn waits(&self) -> Result<(), Fault> {
        let _ = (self.later(String::new(), 0)).await?;
        Ok(())
    }

    fn boxed(&self) -> Pin<Box<dyn Future<Output = usize> + '_>> {
        Box::pin(async { self.plain() })
    }

    fn closure(&self) -> impl Fn() -> usize {
        const SPARE: usize = 1;
        || self.plain() + SPARE
    }
}

#[measure]
fn returns_a_loop(mut left: u8) -> u8 {
    if left > 1 {
        return loop {
            left /= 2;
            if left < 2 {
                break left;
            }
        };
    }
    0
}

#[measure]
#[expect(dead_code)]
fn unused() {
    todo!()
}

#[measure]
#[expect(unused_variables, clippy::needless_pass_by_value)]
fn unused_argument(text: String) {
    opaque!();
}

#[measure]
#[expect(unused_variables)]
async fn unused_argument_later(text: String) {
    opaque!(pause().await);
}

#[measure]
#[expect(unused_mut)]
fn unused_mut(mut text: String) -> String {
    opaque!(text)
}

#[measure(labels(size = text.len(), first = pair.0))]
#[expect(unused_mut)]
async fn unused_mut_later(mut text: String, pair: (u8, u8)) -> String {
    opaque!(pause().await);
    text
}

#[measure(labels(size = text.len(), first))]
async fn used_mut_later(mut text: String, (first, mut second): (u8, u8)) -> (String, u8) {
    pause().await;
    text.push('x');
    second += 1;
    (text, second)
}

/// Its destructor reads what `commit` assigns.
struct Transaction {
    is_done: bool,
}

impl Drop for Transaction {
    fn drop(&mut self) {
        assert!(self.is_done);
    }
}

#[measure]
impl Transaction {
    async fn commit_later(mut self) {
        pause().await;
        opaque!(self.is_done = true);
    }

    fn commit(mut self, refuse: bool) -> Result<(), Fault> {
        self.is_done = true;
        if refuse {
            bail!(Fault::Full);
        }
        Ok(())
    }
}

#[measure(labels(user = userId.len(), first))]
async fn linted_parameters(
    #[allow(non_snake_case)] userId: String,
    #[cfg_attr(test, expect(unused_variables))] spare: String,
    #[cfg_attr(test, cfg(false))] absent: Missing,
    (Ok(first) | Err(first)): Result<u8, u8>,
) -> String {
    pause().await;
    userId
}

#[measure]
#[must_use]
async fn acquire() -> bool {
    pause().await;
    true
}

#[measure(error_labels(fault))]
#[expect(clippy::needless_return, clippy::unnecessary_wraps)]
fn borrowed(text: &str) -> Result<std::borrow::Cow<'_, str>, Fault> {
    return Ok(text.into());
}

/// Clippy speaks of these as they are written.
#[measure]
#[expect(clippy::unused_async, clippy::needless_return)]
async fn clumsy() -> Option<u8> {
    opaque!();
    return Some(1);
}

#[measure]
async fn yields_a_future() -> std::future::Ready<()> {
    opaque!(pause().await);
    std::future::ready(())
}

#[measure]
#[expect(clippy::future_not_send)]
async fn ignores_a_lock<'a>(
    (_, text): (std::sync::MutexGuard<'_, ()>, &'a str),
) -> &'a (impl AsRef<str> + ?Sized) {
    pause().await;
    text
}

#[test]
fn warnings_about_async_functions_are_the_same() {
    block_on(Transaction { is_done: false }.commit_later());
    assert!(Transaction { is_done: false }.commit(false).is_ok());
    assert_eq!(
        block_on(linted_parameters("a".into(), String::new(), Err(2))),
        "a"
    );
    assert_eq!(
        outcomes(here!("linted_parameters{user=1,first=2}")),
        [1, 0, 0, 0]
    );
    #[expect(unused_must_use)]
    block_on(async {
        acquire().await;
    });
    assert_eq!(block_on(clumsy()), Some(1));
    assert!(borrowed("").is_ok());
    block_on(block_on(yields_a_future()));
    let lock = std::sync::Mutex::new(());
    assert_eq!(
        block_on(ignores_a_lock((lock.lock().unwrap(), "a"))).as_ref(),
        "a"
    );
}

#[measure]
#[expect(unused_must_use)]
async fn unused_result() -> Option<()> {
    Some(Ok::<(), ()>(()))?;
    pause().await;
    None
}

#[test]
fn strictly_linted_code_is_measured() {
    let queue = Queue(String::new());
    assert!(block_on(queue.waits()).is_ok());
    assert_eq!(
        time!("lints.block", block_on(queue.boxed()) + queue.closure()()),
        3
    );
    assert!(
        queue
            .nested(String::new(), String::new(), 0, (1, 0))
            .is_err()
    );
    assert_eq!(returns_a_loop(4), 1);
    unused_argument(unused_mut(String::new()));
    block_on(unused_argument_later(String::new()));
    let text = block_on(unused_mut_later(String::new(), (0, 0)));
    assert_eq!(block_on(used_mut_later(text, (0, 0))), ("x".into(), 1));
    assert_eq!(block_on(unused_result()), None);
    Counts::register(&metertree::Registry::new().root())
        .puts
        .with("a")
        .inc();
    assert_eq!(
        outcomes(here!("Queue.nested{size=0,fault=Full}")),
        [0, 1, 0, 0]
    );
}
