//! `count!`, `time!` and `meter!`.

use std::fmt::Display;

use metertree::{count, meter, time, timed};

use crate::support::*;

#[test]
fn a_value_passes_through_with_its_expected_type() {
    let table = String::from("user");
    let shown: Box<dyn Display> = time!("expr.value", labels(table), {
        work();
        if table.is_empty() {
            Box::new(1)
        } else {
            Box::new(table)
        }
    });
    assert_eq!(shown.to_string(), "user");
    Kind {
        timed: true,
        in_flight: false,
    }
    .assert_took("expr.value{table=user}", WORK);

    let inferred_later = count!("expr.collect", (0..3).collect(),);
    let numbers: Vec<u8> = inferred_later;
    assert!(count!("expr.result", "x".parse::<u8>()).is_err());
    assert!(count!("expr.option", is_error = Option::is_none, numbers.get(5)).is_none());
    assert_eq!(
        [outcomes("expr.result"), outcomes("expr.option")],
        [[0, 1, 0, 0]; 2]
    );
    assert!(calls("expr.collect").durations().is_none());
}

#[timed(name = "expr.around")]
fn exits(way: u8) -> Result<u8, u8> {
    'outer: for _ in 0..1 {
        meter!("expr.exits", {
            for inner in 0..2 {
                if inner == 1 {
                    break;
                }
            }
            match way {
                0 => return Ok(0),
                1 => break,
                2 => continue 'outer,
                3 => return Err(3),
                4 => Err(4)?,
                5 => bail!(5),
                6 => fail(),
                _ => {}
            }
        });
    }
    Ok(9)
}

#[test]
fn a_block_is_left_as_written() {
    assert_eq!([0, 1, 2, 7].map(exits), [Ok(0), Ok(9), Ok(9), Ok(9)]);
    assert_eq!(outcomes("expr.exits"), [4, 0, 0, 0]);
    assert_eq!([3, 4, 5].map(exits), [Err(3), Err(4), Err(5)]);
    assert_fails(|| exits(6));
    assert_eq!(
        [outcomes("expr.exits"), outcomes("expr.around")],
        [[4, 3, 1, 0]; 2]
    );
    assert_eq!(calls("expr.exits").in_flight(), Some(0));
}

#[test]
fn a_block_may_await() {
    let job = || async {
        time!("expr.awaits.outer", {
            time!("expr.awaits.inner", pause().await);
        });
    };
    block_on(job());
    assert!(poll_once(Box::pin(job()).as_mut()).is_pending());
    assert_eq!(
        [outcomes("expr.awaits.outer"), outcomes("expr.awaits.inner")],
        [[1, 0, 0, 1]; 2]
    );
}

#[test]
fn a_future_is_measured_from_its_first_poll() {
    let job = |code: u8| {
        meter!("expr.future", error_labels(code), async move {
            pause().await;
            work();
            Err::<(), _>(code)
        })
    };
    drop(job(1));
    assert_eq!(block_on(job(2)), Err(2));
    assert!(poll_once(Box::pin(job(3)).as_mut()).is_pending());
    assert_eq!(outcomes("expr.future{code=2}"), [0, 1, 0, 0]);
    assert_eq!(outcomes("expr.future{code=none}"), [0, 0, 0, 1]);
    Kind {
        timed: true,
        in_flight: true,
    }
    .assert_took("expr.future{code=2}", WORK);

    let future = pause();
    block_on(time!("expr.named_future", future, future));
    assert_eq!(outcomes("expr.named_future"), [1, 0, 0, 0]);
}
