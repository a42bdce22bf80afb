//! Each way out of a plain function is recorded once, with the right outcome.

#![expect(clippy::needless_return, reason = "each kind of exit is under test")]

use std::ops::ControlFlow;
use std::panic::Location;
use std::task::Poll;

use super::{KIND, measure};
use crate::support::*;

#[test]
fn early_exits_are_seen() {
    type Parsed<T> = Result<T, Box<dyn std::error::Error>>;

    #[measure]
    fn plain(text: &str) -> Parsed<u8> {
        if text.is_empty() {
            return Ok(0);
        }
        if text == "-" {
            return Err("dash".into());
        }
        Ok(text.parse::<u8>()?)
    }

    #[measure]
    fn hidden(text: &str) -> Parsed<u8> {
        if text.is_empty() {
            opaque!(return Ok(0));
        }
        if text == "-" {
            bail!("dash");
        }
        Ok(text.parse::<u8>()?)
    }

    #[measure]
    fn inside_arguments(text: &str) -> Parsed<u8> {
        assert!(if text.is_empty() {
            return Ok(0);
        } else {
            text.parse::<u8>()? > 0
        });
        Ok(7)
    }

    let functions = [
        ("plain", plain as fn(&str) -> _),
        ("hidden", hidden),
        ("inside_arguments", inside_arguments),
    ];
    for (name, function) in functions {
        assert_eq!(
            ["", "-", "x", "7"].map(|text| function(text).ok()),
            [Some(0), None, None, Some(7)]
        );
        assert_eq!(
            outcomes(here!(format!("early_exits_are_seen.{name}"))),
            [2, 2, 0, 0]
        );
    }
}

#[measure]
fn pass<T, E>(result: Result<T, E>) -> Result<T, E> {
    result
}

#[test]
fn a_generic_function_has_one_series() {
    assert_eq!(pass::<u8, ()>(Ok(1)), Ok(1));
    assert_eq!(pass::<&str, char>(Err('e')), Err('e'));
    assert_eq!(outcomes(here!("pass")), [1, 1, 0, 0]);
}

#[measure]
fn anything<T>(value: T) -> T {
    value
}

#[test]
fn a_result_is_seen_behind_a_type_parameter() {
    assert_eq!((anything(1), anything(Some(2))), (1, Some(2)));
    assert_eq!([Ok(3), Err(4)].map(anything), [Ok(3), Err(4)]);
    assert_eq!(outcomes(here!("anything")), [3, 1, 0, 0]);
}

#[measure]
fn inner_exits() -> Result<u8, ()> {
    fn nested() -> Result<u8, ()> {
        Err(())?
    }
    let closure = || -> Result<u8, ()> { Ok(nested()? + 1) };
    let future = async {
        nested().map(|_| 0)?;
        Ok::<u8, ()>(1)
    };
    assert_eq!((closure(), block_on(future)), (Err(()), Err(())));
    Ok(3)
}

#[test]
fn exits_of_inner_functions_stay_theirs() {
    assert_eq!(inner_exits(), Ok(3));
    assert_eq!(outcomes(here!("inner_exits")), [1, 0, 0, 0]);
}

#[test]
fn question_marks_work_on_every_type() {
    #[measure]
    fn option(value: Option<u8>) -> Option<u8> {
        Some((value)? + 1)
    }

    #[measure]
    fn flow(value: ControlFlow<char, u8>) -> ControlFlow<char, u8> {
        ControlFlow::Continue({ value }? + 1)
    }

    #[measure]
    fn poll(value: Poll<Result<u8, u8>>) -> Poll<Result<u8, u32>> {
        value?.map(Ok)
    }

    #[measure]
    fn stream(value: Poll<Option<Result<u8, u8>>>) -> Poll<Option<Result<u8, u32>>> {
        value?.map(|item| item.map(Ok))
    }

    assert_eq!([option(Some(1)), option(None)], [Some(2), None]);
    assert_eq!(flow(ControlFlow::Continue(1)), ControlFlow::Continue(2));
    assert_eq!(flow(ControlFlow::Break('b')), ControlFlow::Break('b'));
    assert_eq!(
        [poll(Poll::Pending), poll(Poll::Ready(Err(1)))],
        [Poll::Pending, Poll::Ready(Err(1))]
    );
    for item in [None, Some(Ok(1)), Some(Err(2))] {
        assert_eq!(
            stream(Poll::Ready(item)),
            Poll::Ready(item.map(|item| item.map_err(u32::from)))
        );
    }
    assert_eq!(
        outcomes(here!("question_marks_work_on_every_type.option")),
        [2, 0, 0, 0]
    );
}

#[measure]
fn panics() {
    work();
    fail();
}

#[measure]
fn panics_nested() {
    opaque!(work());
    fail();
}

#[test]
fn a_panic_keeps_its_payload_and_its_time() {
    for (name, function) in [("panics", panics as fn()), ("panics_nested", panics_nested)] {
        assert_fails(function);
        assert_eq!(outcomes(here!(name)), [0, 0, 1, 0]);
        KIND.assert_took(here!(name), WORK);
        KIND.assert_in_flight(here!(name), 0);
    }
}

#[measure]
fn panics_in_a_destructor() -> Result<(), ()> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            fail();
        }
    }
    let _bomb = Bomb;
    Err(())?
}

#[test]
fn a_panic_on_the_way_out_is_a_panic() {
    assert_fails(panics_in_a_destructor);
    assert_eq!(outcomes(here!("panics_in_a_destructor")), [0, 0, 1, 0]);
}

#[test]
fn unwinding() {
    #[measure]
    fn plain() {}

    #[measure]
    fn hidden() {
        opaque!(return);
    }

    #[measure]
    #[track_caller]
    fn tracked() {
        opaque!(return);
    }

    #[measure]
    fn closure() -> impl Fn() {
        || ()
    }

    while_unwinding(|| {
        plain();
        hidden();
        tracked();
        closure()();
    });
    for name in ["plain", "hidden", "tracked", "closure"] {
        assert_eq!(
            outcomes(here!(format!("unwinding.{name}"))),
            [1, 0, 0, 0],
            "{name}"
        );
    }
}

#[derive(Debug, PartialEq)]
struct Line(u32);

impl From<()> for Line {
    #[track_caller]
    fn from((): ()) -> Self {
        Self(Location::caller().line())
    }
}

#[measure]
#[track_caller]
fn tracked(way: u8) -> Result<Line, Line> {
    match way {
        0 => return Ok(Line::from(())),
        1 => Err(())?,
        2 => bail!(()),
        _ => opaque!(Ok(Line::from(()))),
    }
}

#[test]
fn track_caller_gives_the_callers_line() {
    assert_eq!(tracked(0), Ok(Line(line!())));
    assert_eq!(tracked(1), Err(Line(line!())));
    assert_eq!(tracked(2), Err(Line(line!())));
    assert_eq!(tracked(3), Ok(Line(line!())));
    assert_eq!(outcomes(here!("tracked")), [2, 2, 0, 0]);
}

trait Tracked {
    #[track_caller]
    fn line(&self) -> Result<Line, Line>;
}

impl Tracked for Line {
    #[measure]
    fn line(&self) -> Result<Line, Line> {
        assert_eq!(self.0, 0);
        Err(())?
    }
}

#[test]
fn track_caller_is_inherited_from_a_trait() {
    assert_eq!(Line(0).line(), Err(Line(line!())));
    assert_eq!(outcomes(here!("Line.Tracked.line")), [0, 1, 0, 0]);
}

#[measure]
fn countdown(left: u64) {
    KIND.assert_in_flight(here!("countdown"), 4 - left);
    if left > 0 {
        countdown(left - 1);
    }
}

#[test]
fn recursion_counts_every_call() {
    countdown(3);
    assert_eq!(outcomes(here!("countdown")), [4, 0, 0, 0]);
    KIND.assert_in_flight(here!("countdown"), 0);
}

#[measure]
fn brief() {
    work();
}

#[test]
fn a_short_call_has_its_real_duration() {
    let start = std::time::Instant::now();
    brief();
    let outside = start.elapsed().as_nanos();
    KIND.assert_took(here!("brief"), WORK);
    assert!(
        calls(here!("brief"))
            .durations()
            .is_none_or(|inside| inside.sum() <= outside * 105 / 100)
    );
}
