//! The option `stream`.

use std::pin::{Pin, pin};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use metertree::{count, metered};

use crate::support::*;

type Row = Result<u8, u8>;

const KIND: Kind = Kind {
    timed: true,
    in_flight: true,
};

/// 0 is an error, and 9 panics.
fn source(rows: &'static [u8]) -> impl Stream<Item = Row> + Send {
    stream::iter(rows).then(|row| async move {
        pause().await;
        work();
        match *row {
            0 => Err(0),
            9 => fail(),
            row => Ok(row),
        }
    })
}

#[track_caller]
fn check<S: Stream<Item = Row>>(name: &str, start: impl Fn(&'static [u8]) -> S) {
    drop(start(&[1]));
    let mut rows = pin!(start(&[1, 2]));
    assert_eq!(rows.size_hint(), (2, Some(2)));
    assert_eq!(block_on(rows.next()), Some(Ok(1)));
    KIND.assert_in_flight(name, 1);
    assert_eq!(outcomes(name), [0; 4]);
    assert_eq!(block_on(rows.as_mut().count()), 1);
    assert_eq!(outcomes(name), [1, 0, 0, 0]);
    KIND.assert_took(name, 2 * WORK);

    assert_eq!(block_on(start(&[0, 0, 1]).count()), 3);
    assert_eq!(block_on(start(&[0, 1]).try_collect::<Vec<_>>()), Err(0));
    assert_fails(|| block_on(start(&[9]).count()));
    assert_eq!(block_on(start(&[1, 2]).take(1).count()), 1);
    assert_eq!(outcomes(name), [1, 2, 1, 1]);
    KIND.assert_in_flight(name, 0);
}

#[metered(stream)]
fn opaque(rows: &'static [u8]) -> impl Stream<Item = Row> + Send {
    source(rows)
}

#[metered(stream, labels(table = "user"))]
fn aliased(rows: &'static [u8]) -> BoxStream<'static, Row> {
    opaque!(source(rows).boxed())
}

#[metered(stream, is_error = |row| *row == Err(0))]
fn boxed(rows: &'static [u8]) -> Pin<Box<dyn Stream<Item = Row>>> {
    if rows.is_empty() {
        return Box::pin(stream::empty());
    }
    Box::pin(source(rows))
}

#[test]
fn a_stream_is_one_call_from_its_first_poll_to_its_end() {
    check(here!("opaque"), opaque);
    check(here!("aliased{table=user}"), aliased);
    check(here!("boxed"), boxed);
}

#[test]
fn an_expression_may_be_a_stream() {
    let rows = count!("streams.expression", stream, source(&[1, 0]));
    assert_eq!(block_on(rows.count()), 2);
    assert_eq!(outcomes("streams.expression"), [0, 1, 0, 0]);
}
