//! Where in the call tree calls ran, and what they cost there.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

const SEPARATOR: &str = " > ";

/// The names of the measured calls that lead from a root down to one function. Cheap to clone.
///
/// It displays with ` > ` between the names. A backslash in a name is doubled, and a `>` that begins
/// a word gets one, so that no two paths look the same.
///
/// ```
/// use metertree::data::CallPath;
///
/// let path = CallPath::parse("GET /cart > shop.checkout");
/// assert_eq!(path.names().collect::<Vec<_>>(), ["GET /cart", "shop.checkout"]);
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallPath(Arc<[Arc<str>]>);

impl CallPath {
    /// There is at least one name.
    pub(crate) fn new(names: Vec<Arc<str>>) -> Self {
        Self(names.into())
    }

    /// The path that displays as `text`.
    pub fn parse(text: &str) -> Self {
        let unescape = |name: &str| {
            let mut chars = name.chars();
            let next = || match chars.next()? {
                '\\' => chars.next().or(Some('\\')),
                plain => Some(plain),
            };
            Arc::from(std::iter::from_fn(next).collect::<String>())
        };
        Self(text.split(SEPARATOR).map(unescape).collect())
    }

    /// The names, from the root on.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|name| &**name)
    }

    /// The last name.
    pub fn name(&self) -> &str {
        self.names().last().unwrap_or_default()
    }

    /// The path of the caller; none for a root.
    pub fn parent(&self) -> Option<Self> {
        let (_, callers) = self.0.split_last()?;
        (!callers.is_empty()).then(|| Self(callers.into()))
    }

    /// Whether this is `other`, or lies below it.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }
}

impl fmt::Display for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, name) in self.names().enumerate() {
            if depth > 0 {
                f.write_str(SEPARATOR)?;
            }
            let mut previous = ' ';
            for c in name.chars() {
                if c == '\\' || (previous, c) == (' ', '>') {
                    f.write_char('\\')?;
                }
                f.write_char(c)?;
                previous = c;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

/// The calls of one function along one [`CallPath`], whatever their labels.
///
/// ```
/// #[metertree::timed(name = "load")]
/// fn load() {}
///
/// #[metertree::timed(name = "checkout")]
/// fn checkout() {
///     load();
///     load();
/// }
///
/// checkout();
/// let snapshot = metertree::snapshot();
/// let loads = snapshot.path("checkout > load").unwrap();
/// assert_eq!(loads.count(), 2);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathCalls {
    pub(crate) path: CallPath,
    pub(crate) count: u64,
    pub(crate) sum: Duration,
    pub(crate) self_time: Duration,
    pub(crate) busy: Option<Duration>,
    pub(crate) running: u64,
    pub(crate) oldest: Option<Duration>,
}

impl PathCalls {
    /// The name of the series that stand for paths, in reports and filters.
    pub(crate) const SERIES: &str = "metertree.path";

    pub(crate) fn idle(path: CallPath) -> Self {
        Self {
            path,
            count: 0,
            sum: Duration::ZERO,
            self_time: Duration::ZERO,
            busy: None,
            running: 0,
            oldest: None,
        }
    }

    /// Where the calls ran.
    pub fn path(&self) -> &CallPath {
        &self.path
    }

    /// Calls that ended, recursive ones included.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their time, callees included. The time of a recursive call counts once.
    pub fn sum(&self) -> Duration {
        self.sum
    }

    /// The part of their time in which no measured callee was in progress.
    pub fn self_time(&self) -> Duration {
        self.self_time
    }

    /// For futures, the part of their time that was spent inside polls.
    pub fn busy(&self) -> Option<Duration> {
        self.busy
    }

    /// Calls in progress at the time of reading, without recursive ones.
    pub fn running(&self) -> u64 {
        self.running
    }

    /// The age of the oldest of those.
    pub fn oldest(&self) -> Option<Duration> {
        self.oldest
    }

    /// Appends a later interval of the same path. The later one says what is running.
    pub fn merge(&mut self, later: &Self) {
        self.count = self.count.saturating_add(later.count);
        self.sum = self.sum.saturating_add(later.sum);
        self.self_time = self.self_time.saturating_add(later.self_time);
        self.busy = (self.busy.into_iter().chain(later.busy)).reduce(Duration::saturating_add);
        (self.running, self.oldest) = (later.running, later.oldest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_read_back_from_their_text() {
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..5_000 {
            let mut name = |_| -> Arc<str> {
                let length = random.usize(1..6);
                let letter = |_| [' ', '>', '\\', 'a', 'é'][random.usize(..5)];
                (0..length).map(letter).collect::<String>().into()
            };
            let path = CallPath::new((0..3).map(&mut name).collect());
            assert_eq!(CallPath::parse(&path.to_string()), path);
        }
    }

    #[test]
    fn ordinary_names_are_not_escaped() {
        let path = CallPath::new(vec!["GET /{id}".into(), "shop.Cache<K>.get".into()]);
        assert_eq!(path.to_string(), "GET /{id} > shop.Cache<K>.get");
    }
}
