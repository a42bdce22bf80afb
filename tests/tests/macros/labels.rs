//! Labels from arguments and from results.

use std::cell::Cell;
use std::io;

use metertree::{Label, counted, metered, timed};

use crate::support::*;

#[derive(Debug, Label, PartialEq)]
enum Refusal<T> {
    Missing(T),
    #[label(rename = "too_late")]
    Late {
        by: u8,
    },
}

struct Request {
    table: String,
    shard: Option<u16>,
}

#[timed(labels(region = "eu", version = 2, table = request.table, shard = request.shard, offset, r#type = why, big = offset < -5))]
fn load(request: Request, offset: i64, why: &Refusal<()>) -> String {
    request.table
}

#[test]
fn labels_of_every_type_move_nothing() {
    let request = |shard| Request {
        table: "user".into(),
        shard,
    };
    assert_eq!(load(request(Some(3)), -7, &Refusal::Missing(())), "user");
    load(request(None), 0, &Refusal::Late { by: 1 });
    assert_eq!(
        named(here!("load")),
        [
            "{region=eu,version=2,table=user,shard=3,offset=-7,type=Missing,big=true}",
            "{region=eu,version=2,table=user,shard=none,offset=0,type=too_late,big=false}",
        ]
    );
}

#[counted(labels(seen = counter.replace(counter.get() + 1), first), error_labels(code))]
fn evaluated(counter: &Cell<u8>, (mut first, _): (String, String)) -> Result<(), u8> {
    first.clear();
    drop(first);
    bail!(9);
}

#[test]
fn labels_are_evaluated_once_at_the_call() {
    let counter = Cell::new(0);
    assert_eq!(evaluated(&counter, ("a".into(), "b".into())), Err(9));
    assert_eq!(counter.get(), 1);
    assert_eq!(
        outcomes(here!("evaluated{seen=0,first=a,code=9}")),
        [0, 1, 0, 0]
    );
}

#[counted(labels(key), max_series = 2)]
fn capped(key: u32) {}

#[test]
fn further_keys_overflow() {
    (0..10).for_each(capped);
    assert_eq!(
        named(here!("capped")),
        ["{key=0}", "{key=1}", "{key=__overflow__}"]
    );
    assert_eq!(outcomes(here!("capped{key=__overflow__}")), [8, 0, 0, 0]);
}

#[metered(labels(shop), error_labels(reason))]
async fn order(shop: String, result: Result<(), Refusal<u8>>) -> Result<(), Refusal<u8>> {
    drop(shop);
    pause().await;
    result?;
    Ok(())
}

#[test]
fn errors_are_split_by_variant() {
    for result in [
        Ok(()),
        Err(Refusal::Missing(1)),
        Err(Refusal::Missing(2)),
        Err(Refusal::Late { by: 1 }),
    ] {
        let _ = block_on(order("a".into(), result));
    }
    let mut waiting = Box::pin(order("a".into(), Ok(())));
    assert!(poll_once(waiting.as_mut()).is_pending());
    assert_eq!(
        calls(here!("order{shop=a,reason=none}")).in_flight(),
        Some(1)
    );
    drop(waiting);

    for (reason, expected) in [
        ("none", [1, 0, 0, 1]),
        ("Missing", [0, 2, 0, 0]),
        ("too_late", [0, 1, 0, 0]),
    ] {
        let name = here!(format!("order{{shop=a,reason={reason}}}"));
        assert_eq!(
            (outcomes(name), calls(name).in_flight()),
            (expected, Some(0))
        );
    }
}

fn class(error: &io::Error) -> &'static str {
    if error.kind() == io::ErrorKind::TimedOut {
        "transient"
    } else {
        "lasting"
    }
}

#[counted(error_labels(kind, class = class))]
#[track_caller]
fn open(kind: io::ErrorKind) -> io::Result<()> {
    Err(kind)?
}

#[test]
fn errors_are_split_by_a_function() {
    assert!(open(io::ErrorKind::TimedOut).is_err());
    assert_eq!(
        outcomes(here!("open{kind=TimedOut,class=transient}")),
        [0, 1, 0, 0]
    );
}

struct Reply {
    status: u16,
    server: String,
}

#[timed(
    is_error = |reply| reply.status >= 500,
    result_labels(status = |reply| reply.status, server = |reply| &reply.server),
)]
fn fetch(status: u16) -> impl Future<Output = Reply> {
    std::future::ready(Reply {
        status,
        server: "s1".into(),
    })
}

#[counted(is_error = Option::is_none)]
fn find(found: bool) -> Option<()> {
    found.then_some(())?;
    Some(())
}

#[counted(is_error = |result| matches!(result, Err(code) if *code != 404))]
fn lookup(code: u16) -> Result<(), u16> {
    Err(code)
}

#[test]
fn the_user_says_what_an_error_is() {
    for status in [200, 500] {
        assert_eq!(block_on(fetch(status)).status, status);
    }
    assert_eq!(outcomes(here!("fetch{status=200,server=s1}")), [1, 0, 0, 0]);
    assert_eq!(outcomes(here!("fetch{status=500,server=s1}")), [0, 1, 0, 0]);

    assert_eq!([true, false, false].map(find), [Some(()), None, None]);
    assert_eq!(outcomes(here!("find")), [1, 2, 0, 0]);

    assert_eq!([404, 403].map(lookup), [Err(404), Err(403)]);
    assert_eq!(outcomes(here!("lookup")), [1, 1, 0, 0]);
}
