//! The value of a gauge or of a user's own metric.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

/// A number, text or structure, shaped like JSON. Cheap to clone.
///
/// Numbers, booleans, strings, `Option`, `Vec` and maps convert into it, and
/// [`Datum::display`] takes anything else.
///
/// ```
/// use metertree::data::Datum;
///
/// let state = Datum::map([("lag", Datum::from(3)), ("leader", "node1".into())]);
/// assert_eq!(state.to_string(), "{lag=3, leader=node1}");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Datum {
    /// No value.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer too large for `Int`.
    UInt(u64),
    /// A floating-point number, which may be NaN or infinite.
    Float(f64),
    /// Text.
    Text(Arc<str>),
    /// Several values.
    List(Arc<[Datum]>),
    /// Named values, in their given order.
    Map(Arc<[(String, Datum)]>),
}

impl Datum {
    /// Any displayable value, as text.
    pub fn display(value: impl fmt::Display) -> Self {
        value.to_string().into()
    }

    /// Named values.
    pub fn map(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Datum>)>) -> Self {
        Self::Map(
            entries
                .into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        )
    }

    /// A number as a float; a boolean as 1 or 0.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(u8::from(value).into()),
            Self::Int(value) => Some(value as f64),
            Self::UInt(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |at| if at == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::UInt(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::List(items) => {
                f.write_str("[")?;
                for (at, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(at))?;
                }
                f.write_str("]")
            }
            Self::Map(entries) => {
                f.write_str("{")?;
                for (at, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{key}={value}", comma(at))?;
                }
                f.write_str("}")
            }
        }
    }
}

macro_rules! convert {
    ($($from:ty),+ => |$value:ident| $datum:expr) => {$(
        impl From<$from> for Datum {
            fn from($value: $from) -> Self {
                $datum
            }
        }
    )+};
}

convert!(() => |_nothing| Self::Null);
convert!(bool => |value| Self::Bool(value));
convert!(i64 => |value| Self::Int(value));
convert!(i8, i16, i32, u8, u16, u32 => |value| Self::Int(value.into()));
convert!(isize, usize, u64 => |value| Self::from(value as i128));
convert!(f64 => |value| Self::Float(value));
convert!(f32 => |value| Self::Float(value.into()));
convert!(&str, String => |value| Self::Text(value.into()));
convert!(i128 => |value| match (i64::try_from(value), u64::try_from(value)) {
    (Ok(value), _) => Self::Int(value),
    (_, Ok(value)) => Self::UInt(value),
    _ => Self::Float(value as f64),
});

impl<T: Into<Datum>> From<Option<T>> for Datum {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Datum>> From<Vec<T>> for Datum {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<K: Into<String>, V: Into<Datum>> From<BTreeMap<K, V>> for Datum {
    fn from(entries: BTreeMap<K, V>) -> Self {
        Self::map(entries)
    }
}

impl<K: Into<String>, V: Into<Datum>, S> From<HashMap<K, V, S>> for Datum {
    /// Sorts by key, so that reports are stable.
    fn from(entries: HashMap<K, V, S>) -> Self {
        Self::map(
            entries
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect::<BTreeMap<String, V>>(),
        )
    }
}
