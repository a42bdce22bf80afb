//! The macros, as users see them.

pub(super) mod chosen {
    #[cfg(not(metertree_off))]
    pub use metertree_macros::{count, counted, inherited, meter, metered, time, timed};
    #[cfg(metertree_off)]
    pub use metertree_macros::{
        count_off as count, counted_off as counted, inherited_off as inherited, meter_off as meter,
        metered_off as metered, time_off as time, timed_off as timed,
    };
}

pub use crate::id::label::Label;

/// Counts the calls of a function by outcome: ok, error, panic or cancelled. Reads no clock.
///
/// It goes where [`timed`] goes, and takes the same options but `keep`.
///
/// ```
/// #[metertree::counted(name = "validate")]
/// fn validate(quantity: &str) -> Result<u32, std::num::ParseIntError> {
///     quantity.parse()
/// }
///
/// assert!(validate("many").is_err());
/// assert!(metertree::snapshot().get("validate").is_some());
/// ```
#[doc(inline)]
pub use chosen::counted;

/// Counts the calls of a function by outcome, and records how long they take.
///
/// It goes on a function, or on a whole `impl` block, trait or inline module. An `async fn`, or a
/// function that returns a future, is timed from the future's first poll to its end. The series is
/// named `crate.module.function`, `crate.module.Type.method` or `crate.module.Type.Trait.method`.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "a.b"` | Replaces the path. On a block, it goes before each method's name. |
/// | `help = "..."` | The description; by default the first paragraph of the doc comment. |
/// | `labels(key = value, key)` | Constants, or [`Label`](trait@Label)s computed from the arguments. `%value` takes any `Display`. |
/// | `keep(key = value, key)` | The same, but kept with the slowest calls, and making no series. |
/// | `error_labels(key = function, key)` | Labels from the error that was returned. |
/// | `result_labels(key = function, key)` | Labels from the whole result. |
/// | `is_error = function` | Which results are errors; by default every `Err`. |
/// | `max_series = 500` | The most label combinations; 2,000 by default. |
/// | `expire_after = duration` | Forgets a label combination that has been idle for so long. |
/// | `windows` | Keeps minute, hour and day windows. |
/// | `future` | Says that the return type is an alias of `Pin<Box<dyn Future>>`; `false` measures only its building. |
/// | `stream` | Measures a returned stream from its first poll to its end. Needs the feature `stream`. |
/// | `skip` | Leaves out a part of an annotated block. |
/// | `crate = path` | Where this crate is, if not at `::metertree`. |
///
/// ```
/// use std::io;
///
/// /// Reads one table.
/// #[metertree::timed(name = "db.load", labels(table), error_labels(kind))]
/// fn load(table: &str) -> io::Result<String> {
///     Err(io::ErrorKind::NotFound.into())
/// }
///
/// assert!(load("user").is_err());
/// let labels = [("table", "user"), ("kind", "NotFound")];
/// assert!(metertree::snapshot().find("db.load", &labels).is_some());
/// ```
#[doc(inline)]
pub use chosen::timed;

/// Does what [`timed`] does, and also keeps the calls in flight and 1, 5 and 15-minute rates.
///
/// ```
/// struct Shop;
///
/// #[metertree::metered]
/// impl Shop {
///     async fn checkout(&self) {}
///
///     #[metertree::metered(skip)]
///     fn is_open(&self) -> bool {
///         true
///     }
/// }
/// ```
#[doc(inline)]
pub use chosen::metered;

/// [`counted`] for an expression or a future. It is written as [`time!`] is.
#[doc(inline)]
pub use chosen::count;

/// [`timed`] for an expression or a future: a name, any options, and what to measure.
///
/// An expression keeps its meaning, so `?`, `return`, `break` and `.await` work inside it. An
/// `async` block, or any future after the option `future`, gives a future that is timed from its
/// first poll.
///
/// ```
/// use metertree::time;
///
/// let mut words = vec!["b", "a"];
/// time!("words.sort", words.sort());
/// let total: usize = time!("words.measure", labels(unit = "bytes"), {
///     words.iter().map(|word| word.len()).sum()
/// });
/// assert_eq!(total, 2);
///
/// # async fn fetch() {}
/// # async fn example() {
/// time!("fetch", future, fetch()).await;
/// # }
/// ```
#[doc(inline)]
pub use chosen::time;

/// [`metered`] for an expression or a future. It is written as [`time!`] is.
#[doc(inline)]
pub use chosen::meter;

/// Makes an enum a label value: the name of its variant, whatever fields that has.
///
/// `#[label(rename = "...")]` on a variant gives it another value. On the enum,
/// `#[label(rename_all = "snake_case")]` respells the others, in any of serde's eight cases, and
/// `#[label(crate = path)]` says where this crate is.
///
/// ```
/// #[derive(metertree::Label)]
/// enum Refusal {
///     OutOfStock { item: u64 },
///     #[label(rename = "declined")]
///     CardDeclined,
/// }
///
/// #[metertree::counted(error_labels(reason))]
/// fn order(item: u64) -> Result<(), Refusal> {
///     Err(Refusal::OutOfStock { item })
/// }
/// ```
#[doc(inline)]
pub use metertree_macros::Label;

/// Declares metrics as the fields of a struct, each named `group.field`.
///
/// The struct takes `#[metrics(group = "...", labels(key = "value"), crate = path)]`. A field is a
/// metric or another such struct, and takes `#[metric(...)]` with `name`, `help`, `unit`,
/// `labels(key, key = "value")`, `max_series`, `interval`, `windows`, `span`, `expire_after` and
/// `response_time`, which mean what they do in a [`Spec`](crate::Spec). A field's doc comment is its
/// description.
///
/// ```
/// use metertree::{Counter, Family, Histogram, Metrics};
///
/// #[derive(Metrics)]
/// #[metrics(group = "cache")]
/// struct CacheMetrics {
///     /// Lookups served from memory.
///     hits: Counter,
///     #[metric(unit = "bytes")]
///     entry_size: Histogram,
///     #[metric(labels(topic), max_series = 500)]
///     puts: Family<Counter>,
/// }
///
/// let cache = CacheMetrics::global();
/// cache.hits.inc();
/// cache.entry_size.record(4096);
/// cache.puts.with("orders").add(3);
/// assert!(metertree::snapshot().get("cache.hits").is_some());
/// ```
#[doc(inline)]
pub use metertree_macros::Metrics;
