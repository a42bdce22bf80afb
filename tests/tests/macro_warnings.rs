//! A returned future that is not measured still compiles, and is named in the log once.
//!
//! This has a test target of its own, because it installs the logger.

use std::future::{Ready, ready};
use std::pin::Pin;
use std::sync::Mutex;

use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use metertree::{Registry, timed};
use metertree_tests::problems;

struct Lines(Mutex<Vec<String>>);

static LINES: Lines = Lines(Mutex::new(Vec::new()));

impl log::Log for Lines {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

type Reply = Pin<Box<dyn Future<Output = u8> + Send>>;

#[timed]
fn aliased() -> Reply {
    ready(1).boxed()
}

#[timed]
fn named() -> Ready<u8> {
    ready(1)
}

#[timed]
fn fused() -> impl FusedFuture<Output = u8> {
    async { 1 }.fuse()
}

#[timed(future = false)]
fn declared() -> Ready<u8> {
    ready(1)
}

#[timed]
fn no_future() -> std::time::Duration {
    std::time::Duration::ZERO
}

#[timed]
fn generic<F>(future: F) -> F {
    future
}

#[timed]
fn rows() -> impl Stream<Item = u8> {
    stream::empty()
}

#[timed]
fn boxed_rows() -> BoxStream<'static, u8> {
    stream::empty().boxed()
}

#[timed]
fn task() -> tokio::task::JoinHandle<()> {
    tokio::spawn(async {})
}

#[timed]
fn delay() -> tokio::time::Sleep {
    tokio::time::sleep(std::time::Duration::ZERO)
}

#[timed]
fn thread() -> std::thread::JoinHandle<()> {
    std::thread::spawn(|| ())
}

#[tokio::test]
async fn each_is_named_once_with_the_option_that_helps() {
    log::set_logger(&LINES).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    for _ in 0..3 {
        no_future();
        thread().join().unwrap();
        let futures = [
            named().boxed(),
            fused().boxed(),
            declared().boxed(),
            generic(aliased()),
        ];
        assert_eq!(futures.map(FutureExt::now_or_never), [Some(1); 4]);
        drop((rows(), boxed_rows(), task(), delay()));
    }

    // Reading the registry is what logs its problems.
    assert_eq!(problems::of(Registry::global(), "unmeasured_future"), 7);
    let lines = LINES.0.lock().unwrap();
    let expected = [
        "named",
        "fused",
        "generic",
        "rows",
        "boxed_rows",
        "task",
        "delay",
    ];
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
    for (line, function) in lines.iter().zip(expected) {
        let is_located = line.contains("macro_warnings.rs:");
        assert!(
            line.starts_with(&format!("`{function}` at "))
                && is_located
                && line.contains("`future = false`"),
            "{line}"
        );
    }
}
