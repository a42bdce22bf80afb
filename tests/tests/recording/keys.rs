//! What can be a family's key.

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use metertree::{Counter, Family, Label, LabelValues, Registry};

/// The label values of the one series that `record` makes.
#[track_caller]
fn values<const N: usize>(record: impl FnOnce(&Family<Counter, N>)) -> String {
    let registry = Registry::new();
    record(&registry.root().metric("family"));
    let snapshot = registry.snapshot();
    let [row] = snapshot.iter().collect::<Vec<_>>()[..] else {
        panic!("not one series: {:?}", crate::ids(&snapshot));
    };
    let values: Vec<&str> = row.id().labels().map(|(_, value)| value).collect();
    values.join(" ")
}

/// The number of labels is inferred from the key, too.
macro_rules! assert_keys {
    ($($key:expr => $values:literal,)+) => {$(
        assert_eq!(values(|family| family.with($key).inc()), $values);
    )+};
}

#[derive(Label)]
enum Reason {
    OutOfStock,
    #[label(rename = "late")]
    Late,
}

#[derive(Label)]
#[expect(dead_code)]
enum Generic<'a, T> {
    Missing(&'a T),
}

#[derive(Label)]
enum Bounded<T: Copy> {
    Copied(T),
}

#[test]
fn any_label_is_a_key() {
    let peer: SocketAddr = "[::1]:80".parse().unwrap();
    assert_keys! {
        Reason::OutOfStock => "OutOfStock",
        &Reason::Late => "late",
        Generic::Missing(&1.5) => "Missing",
        Some(Bounded::Copied(1)) => "Copied",
        7 => "7",
        &-7_i64 => "-7",
        true => "true",
        None::<&str> => "none",
        Arc::<str>::from("shared") => "shared",
        Arc::new(String::from("shared")) => "shared",
        Cow::from("cow") => "cow",
        &7 as &dyn Label => "7",
        std::io::ErrorKind::NotFound => "NotFound",
        IpAddr::from([10, 0, 0, 1]) => "10.0.0.1",
        peer => "[::1]:80",
    }
}

#[test]
fn labels_and_text_mix_in_any_order() {
    assert_keys! {
        [1, 2, 3, 4, 5] => "1 2 3 4 5",
        (1, 2) => "1 2",
        (Reason::Late, "b") => "late b",
        (Name("a"), &Reason::Late) => "a late",
        (1, "b", 'c') => "1 b c",
        ("a", 2, String::from("c")) => "a 2 c",
        ("a", "b", 3) => "a b 3",
        (1, "b", 3, "d") => "1 b 3 d",
        ("a", 2, "c", 4) => "a 2 c 4",
        ("a", "b", 3, "d") => "a b 3 d",
        ("a", "b", "c", 4) => "a b c 4",
    }
}

#[test]
#[cfg(feature = "tower")]
fn methods_and_status_codes_are_keys() {
    use http::{Method, StatusCode};

    assert_keys! {
        Method::GET => "GET",
        &Method::PUT => "PUT",
        Some(Method::PUT) => "PUT",
        StatusCode::NOT_FOUND => "404",
        (&Method::GET, StatusCode::OK) => "GET 200",
    }
}

#[test]
fn a_value_and_its_text_are_one_key() {
    let shards: Family<Counter> = Registry::new().root().metric("shards");
    shards.with(7).inc();
    shards.owned(7_u8).inc();
    assert_eq!(shards.get("7").unwrap().total(), 2);
    assert!(shards.remove(7) && shards.get(7).is_none());
}

struct Name(&'static str);

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self.0
    }
}

#[derive(Label)]
enum AlsoText<T> {
    Variant(T),
}

impl<T: AsRef<str>> AsRef<str> for AlsoText<T> {
    fn as_ref(&self) -> &str {
        let Self::Variant(text) = self;
        text.as_ref()
    }
}

#[derive(Label)]
enum AlsoValues {
    Variant,
}

impl LabelValues<1> for AlsoValues {
    fn label_values(&self) -> [&str; 1] {
        ["own"]
    }
}

#[test]
fn text_keeps_its_inference_and_its_meaning() {
    fn passed_on<const N: usize>(key: impl LabelValues<N>) -> String {
        values(|family| family.with(key).inc())
    }

    fn both<T: AsRef<str> + Label>(key: &T) -> String {
        values(|family| family.with(key).inc())
    }

    let boxed: Box<str> = "boxed".into();
    assert_keys! {
        "a" => "a",
        &&"a" => "a",
        String::from("a") => "a",
        &boxed => "boxed",
        boxed.as_ref() => "boxed",
        &Name("a") => "a",
        ["a", "b"] => "a b",
        [String::from("a"), "b".into()] => "a b",
        (Name("a"), boxed.as_ref(), String::from("c")) => "a boxed c",
        &AlsoText::Variant("text") => "text",
        AlsoText::Variant("text") => "text",
        (AlsoText::Variant("text"), "b") => "text b",
        [AlsoText::Variant("text")] => "text",
        AlsoValues::Variant => "own",
    }
    assert_eq!([passed_on(("a", "b")), both(&"c")], ["a b", "c"]);
}
