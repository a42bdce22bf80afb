//! An attribute on a whole `impl` block.

use futures_util::future::BoxFuture;
use metertree::counted as only_counted;
use metertree::{metered, timed};

use crate::support::*;

struct Pool {
    name: &'static str,
}

#[metered(labels(pool = self.name(), tier = "db"), error_labels(code), max_series = 10)]
impl Pool {
    const SIZE: usize = Self::size();

    const fn size() -> usize {
        4
    }

    fn new() -> Self {
        Self { name: "main" }
    }

    fn name(&self) -> &str {
        self.name
    }

    fn take(&self) -> Result<(), u8> {
        Err(3)
    }

    #[metered(skip)]
    fn skipped(&self) {}

    #[only_counted(labels(tier = "cache", key))]
    fn cached(&self, key: u8) {}

    #[cfg_attr(test, timed(name = "blocks.renamed"))]
    fn renamed(&self) {}

    #[cfg(false)]
    fn absent(&self) -> Missing {}
}

#[test]
fn methods_inherit_override_and_opt_out() {
    let pool = Pool::new();
    assert_eq!(
        (Pool::SIZE, Pool::size(), pool.name(), pool.take()),
        (4, 4, "main", Err(3))
    );
    pool.skipped();
    pool.cached(1);
    pool.renamed();
    let expected = [
        "cached{tier=cache,pool=main,key=1}",
        "name{tier=db,pool=main}",
        "new{tier=db}",
        "take{tier=db,pool=main,code=3}",
        "take{tier=db,pool=main,code=none}",
    ];
    assert_eq!(named(here!("Pool.")), expected);

    // The calls that the labels make are not the program's.
    let name = calls(here!("Pool.name{tier=db,pool=main}"));
    assert_eq!((name.count(), name.in_flight()), (1, Some(0)));
    let cached = calls(here!("Pool.cached{tier=cache,pool=main,key=1}"));
    assert!(cached.count() == 1 && cached.durations().is_none());
    let renamed = calls("blocks.renamed{tier=db,pool=main}");
    assert!(renamed.count() == 1 && renamed.durations().is_some() && renamed.in_flight().is_none());
}

trait Stage {
    type Checked;
    type Run;
    type Idle;

    fn check(&self) -> Self::Checked;
    fn run(&self) -> Self::Run;
    fn idle(&self) -> Self::Idle;
}

#[timed(name = "blocks.stage", error_labels(code))]
impl Stage for Pool {
    type Checked = Result<(), u8>;
    type Run = BoxFuture<'static, Result<(), u8>>;
    type Idle = BoxFuture<'static, ()>;

    fn check(&self) -> Self::Checked {
        Err(1)
    }

    fn run(&self) -> Self::Run {
        Box::pin(std::future::ready(Err(2)))
    }

    fn idle(&self) -> Self::Idle {
        Box::pin(pause())
    }
}

#[test]
fn error_labels_look_through_the_blocks_own_types() {
    let pool = Pool { name: "" };
    assert_eq!([pool.check(), block_on(pool.run())], [Err(1), Err(2)]);
    block_on(pool.idle());
    assert_eq!(outcomes("blocks.stage.check{code=1}"), [0, 1, 0, 0]);
    assert_eq!(outcomes("blocks.stage.run{code=2}"), [0, 1, 0, 0]);
    assert_eq!(outcomes("blocks.stage.idle"), [1, 0, 0, 0]);
}

struct Queue;

#[timed(name = "blocks.queue", crate = ::metertree)]
impl Queue {
    fn push(&self) {}

    #[timed(labels(end = "front"))]
    fn pop(&self) {}
}

macro_rules! generated {
    ($name:ident) => {
        #[timed(name = "blocks.queue", crate = $crate::support::reexported, labels(size = self.size()))]
        impl Queue {
            fn $name(&self) -> Option<u8> {
                Some(self.size().checked_sub(1)? + 1)
            }

            const fn size(&self) -> u8 {
                2
            }
        }
    };
}

generated!(peek);

#[test]
fn a_blocks_name_goes_before_each_method() {
    Queue.push();
    Queue.pop();
    assert_eq!(Queue.peek(), Some(2));
    assert_eq!(
        named("blocks.queue."),
        ["peek{size=2}", "pop{end=front}", "push"]
    );
}

#[metertree::counted(name = "blocks.outer")]
#[timed(name = "blocks.inner")]
async fn stacked(text: &str) -> Result<u8, std::num::ParseIntError> {
    pause().await;
    Ok(text.parse::<u8>()? + 1)
}

#[test]
fn attributes_stack() {
    assert!(block_on(stacked("1")) == Ok(2) && block_on(stacked("x")).is_err());
    assert!(poll_once(Box::pin(stacked("1")).as_mut()).is_pending());
    assert_eq!(
        [outcomes("blocks.outer"), outcomes("blocks.inner")],
        [[1, 1, 0, 1]; 2]
    );
}

#[timed]
#[tokio::main(flavor = "current_thread")]
async fn above_main() -> Result<(), ()> {
    Err(())
}

#[tokio::main(flavor = "current_thread")]
#[timed]
async fn below_main() -> Result<(), ()> {
    Err(())
}

#[test]
fn other_attributes_may_come_first_or_last() {
    assert_eq!([above_main(), below_main()], [Err(()); 2]);
    assert_eq!(
        [outcomes(here!("above_main")), outcomes(here!("below_main"))],
        [[0, 1, 0, 0]; 2]
    );
}
