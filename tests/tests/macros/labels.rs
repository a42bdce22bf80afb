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

#[metered(labels(key), max_series = 2)]
async fn crowded(key: u32) {
    pause().await;
}

#[test]
fn calls_in_flight_show_in_the_overflow_series() {
    let mut calls_begun: Vec<_> = (0..10).map(|key| Box::pin(crowded(key))).collect();
    for call in &mut calls_begun {
        assert!(poll_once(call.as_mut()).is_pending());
    }
    let in_flight = ["0", "1", "__overflow__"]
        .map(|key| calls(here!(format!("crowded{{key={key}}}"))).in_flight());
    assert_eq!(in_flight, [Some(1), Some(1), Some(8)]);
}

#[counted(labels(key), error_labels(code), max_series = 3)]
fn full(key: u32, result: Result<(), u32>) -> Result<(), u32> {
    result
}

#[test]
fn a_key_of_a_full_family_keeps_its_errors() {
    let _ = [full(1, Ok(())), full(2, Ok(())), full(2, Err(0))];
    for code in 0..100 {
        let _ = [1, 2, 3].map(|key| full(key, Err(code)));
    }
    let expected = [
        ("{key=1,code=__overflow__}", [0, 100, 0, 0]),
        ("{key=1,code=none}", [1, 0, 0, 0]),
        ("{key=2,code=0}", [0, 2, 0, 0]),
        ("{key=2,code=__overflow__}", [0, 99, 0, 0]),
        ("{key=2,code=none}", [1, 0, 0, 0]),
        ("{key=__overflow__,code=__overflow__}", [0, 100, 0, 0]),
    ];
    assert_eq!(named(here!("full")), expected.map(|row| row.0));
    for (labels, counts) in expected {
        assert_eq!(outcomes(here!(format!("full{labels}"))), counts, "{labels}");
    }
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

/// Writes its text a piece at a time, and is no `Label`.
struct Pieces<'a>(&'a [&'a str]);

impl std::fmt::Display for Pieces<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().for_each(|piece| f.write_str(piece).unwrap());
        Ok(())
    }
}

#[test]
fn a_percent_sign_takes_any_display() {
    #[timed(name = "labels.shown", labels(%text, half = %f32::from(n) / 2.0), error_labels(%why))]
    async fn shown(text: Pieces<'_>, n: u8) -> Result<u8, std::num::TryFromIntError> {
        u8::try_from(i16::from(n) - 2)
    }

    assert_eq!(block_on(shown(Pieces(&["a", "b"]), 3)), Ok(1));
    assert_eq!(
        outcomes("labels.shown{text=ab,half=1.5,why=none}"),
        [1, 0, 0, 0]
    );
    let why = block_on(shown(Pieces(&[&"x".repeat(255), "é", "y"]), 1)).unwrap_err();
    let (text, why) = ("x".repeat(255), why.to_string());
    let labels = [("text", &*text), ("half", "0.5"), ("why", &*why)];
    assert!(
        metertree::snapshot()
            .find("labels.shown", &labels)
            .is_some()
    );

    metertree::count!("labels.ratio", result_labels(%ratio), 0.25);
    assert_eq!(named("labels.ratio{ratio=0"), [".25}"]);
}

#[test]
fn rename_all_respells_the_variants() {
    macro_rules! spelled {
        ($case:literal) => {{
            #[derive(Label)]
            #[label(rename_all = $case)]
            enum Fault {
                OutOfStock,
                HTTP2Error,
                #[label(rename = "Own")]
                Renamed,
            }
            for fault in [Fault::OutOfStock, Fault::HTTP2Error, Fault::Renamed] {
                metertree::count!($case, labels(fault), ());
            }
            named(concat!($case, "{fault=")).concat().replace('}', " ")
        }};
    }
    assert_eq!(spelled!("lowercase"), "Own http2error outofstock ");
    assert_eq!(spelled!("UPPERCASE"), "HTTP2ERROR OUTOFSTOCK Own ");
    assert_eq!(spelled!("PascalCase"), "Http2Error OutOfStock Own ");
    assert_eq!(spelled!("camelCase"), "Own http2Error outOfStock ");
    assert_eq!(spelled!("snake_case"), "Own http2_error out_of_stock ");
    assert_eq!(
        spelled!("SCREAMING_SNAKE_CASE"),
        "HTTP2_ERROR OUT_OF_STOCK Own "
    );
    assert_eq!(spelled!("kebab-case"), "Own http2-error out-of-stock ");
    assert_eq!(
        spelled!("SCREAMING-KEBAB-CASE"),
        "HTTP2-ERROR OUT-OF-STOCK Own "
    );
}

#[test]
fn an_idle_series_expires_and_one_with_a_call_in_progress_does_not() {
    use std::time::Duration;

    #[timed(name = "labels.expiring", labels(user), expire_after = Duration::ZERO)]
    async fn visit(user: u8) {
        pause().await;
    }

    #[timed(name = "labels.lasting", labels(user), expire_after = Duration::from_secs(3600))]
    fn stay(user: u8) {}

    let mut waiting = Box::pin(visit(1));
    assert!(poll_once(waiting.as_mut()).is_pending());
    block_on(visit(2));
    stay(2);
    // Each read samples the series: one to see the call, and later ones to see none.
    for _ in 0..4 {
        metertree::snapshot();
    }
    assert!(!named("labels.expiring").contains(&"{user=2}".into()));
    assert_eq!(named("labels.lasting"), ["{user=2}"]);
    let mut reader = metertree::reader();
    block_on(waiting);
    let interval = reader.get_value_and_reset();
    let ended = interval.find("labels.expiring", &[("user", "1")]).unwrap();
    assert_eq!(ended.interval().count(), Some(1));
}
