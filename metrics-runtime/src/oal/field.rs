//! The Rust types that statements can read.
//!
//! `None` stands for OAL's `null` throughout. A field of the wrong type fails one of these
//! bounds, so their messages are what a user reads.

use std::borrow::{Borrow, Cow};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::id::label::{LabelText, label};

/// A numeric field.
#[diagnostic::on_unimplemented(
    message = "this field must be a number, but it is `{Self}`",
    label = "not a number",
    note = "integers, floats and `Duration` are numbers; text needs a cast such as `(str->long)`"
)]
pub trait Number {
    /// The unit that the type implies.
    const UNIT: Option<&'static str> = None;
    /// The value, if the type is one of whole numbers.
    fn whole(&self) -> Option<i128>;
    /// The value, perhaps rounded.
    fn real(&self) -> Option<f64>;
    /// What a literal would be as a value of this type: `0.1` is another number as an `f32`.
    #[inline]
    fn literal(number: f64) -> f64 {
        number
    }
}

/// A field whose [`Number::whole`] is its value.
#[diagnostic::on_unimplemented(
    message = "this field must be a whole number, but it is `{Self}`",
    label = "not an integer or a `Duration`",
    note = "floats need `doubleAvg`, `maxDouble` or `minDouble`; text needs a cast such as `(str->long)`"
)]
pub trait Integer {
    /// The unit that the type implies.
    const UNIT: Option<&'static str> = None;
    /// The value, held to the range of `i64`.
    fn integer(&self) -> Option<i64>;
}

/// A text field.
#[diagnostic::on_unimplemented(
    message = "this field must be text, but it is `{Self}`",
    label = "not text"
)]
pub trait Text {
    /// The text.
    fn text(&self) -> Option<&str>;
}

/// A boolean field.
#[diagnostic::on_unimplemented(
    message = "this field must be a `bool`, but it is `{Self}`",
    label = "not a `bool`"
)]
pub trait Flag {
    /// The value.
    fn flag(&self) -> Option<bool>;
}

/// A field that may be compared with `null`.
#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` is never `null`",
    label = "not an `Option` or text"
)]
pub trait Nullable {
    /// Whether the value is missing.
    fn is_null(&self) -> bool {
        false
    }
}

/// A field that holds the enum `E`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be compared with a `{E}`",
    label = "not this enum, or the enum lacks `PartialEq`"
)]
pub trait Variant<E> {
    /// Whether it equals `variant`.
    fn is(&self, variant: &E) -> bool;
}

/// A field that `contain` can search.
#[diagnostic::on_unimplemented(
    message = "this field must be a list, but it is `{Self}`",
    label = "not a list or set of text, or a list of pairs"
)]
pub trait List {
    /// Whether `element` is in it.
    fn has(&self, element: &str) -> Option<bool>;
}

/// A field that `["key"]` can look into.
#[diagnostic::on_unimplemented(
    message = "this field must be a map, but it is `{Self}`",
    label = "not a map with text keys, or a list of pairs"
)]
pub trait Map {
    /// The type of its values.
    type Value;
    /// The value under `key`.
    fn find(&self, key: &str) -> Option<&Self::Value>;
}

/// A field that can label a count. `None` is no sample here, where attributes label it `none`.
#[diagnostic::on_unimplemented(
    message = "a label must be text, an integer or a `bool`, but this is `{Self}`",
    label = "not a label"
)]
pub trait NullableLabel {
    /// The label as text.
    fn label(&self) -> Option<LabelText<'_>>;
}

/// An element of a [`List`]. A pair is the element `key:value`.
pub trait Element {
    /// Whether it is `element`.
    fn matches(&self, element: &str) -> bool;
}

macro_rules! labels {
    ($type:ty) => {
        #[diagnostic::do_not_recommend]
        impl NullableLabel for $type {
            #[inline]
            fn label(&self) -> Option<LabelText<'_>> {
                Some(label(self))
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $type {
            #[inline]
            fn whole(&self) -> Option<i128> {
                Some(i128::try_from(*self).unwrap_or(i128::MAX))
            }

            #[inline]
            fn real(&self) -> Option<f64> {
                Some(*self as f64)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Integer for $type {
            #[inline]
            fn integer(&self) -> Option<i64> {
                self.whole().map(saturate)
            }
        }

        labels!($type);
    )*};
}

integers!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

#[inline]
fn saturate(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $type {
            #[inline]
            fn whole(&self) -> Option<i128> {
                None
            }

            #[inline]
            fn real(&self) -> Option<f64> {
                Some((*self).into())
            }

            #[inline]
            fn literal(number: f64) -> f64 {
                let own = number as $type;
                if own.is_normal() { own.into() } else { number }
            }
        }
    )*};
}

floats!(f32, f64);

#[diagnostic::do_not_recommend]
impl Number for Duration {
    const UNIT: Option<&'static str> = Some("ms");

    #[inline]
    fn whole(&self) -> Option<i128> {
        Some(self.as_millis() as i128)
    }

    #[inline]
    fn real(&self) -> Option<f64> {
        Some(self.as_nanos() as f64 / 1e6)
    }
}

#[diagnostic::do_not_recommend]
impl Integer for Duration {
    const UNIT: Option<&'static str> = <Self as Number>::UNIT;

    #[inline]
    fn integer(&self) -> Option<i64> {
        self.whole().map(saturate)
    }
}

macro_rules! texts {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Text for $type {
            #[inline]
            fn text(&self) -> Option<&str> {
                Some(self)
            }
        }

        labels!($type);

        #[diagnostic::do_not_recommend]
        impl Nullable for $type {}

        impl Element for $type {
            fn matches(&self, element: &str) -> bool {
                self.text() == Some(element)
            }
        }
    )*};
}

texts!(str, String, Box<str>, Rc<str>, Arc<str>, Cow<'_, str>);

#[diagnostic::do_not_recommend]
impl Flag for bool {
    #[inline]
    fn flag(&self) -> Option<bool> {
        Some(*self)
    }
}

labels!(bool);

#[diagnostic::do_not_recommend]
impl<E: PartialEq> Variant<E> for E {
    #[inline]
    fn is(&self, variant: &E) -> bool {
        self == variant
    }
}

#[diagnostic::do_not_recommend]
impl<E: PartialEq> Variant<E> for Option<E> {
    #[inline]
    fn is(&self, variant: &E) -> bool {
        self.as_ref() == Some(variant)
    }
}

#[diagnostic::do_not_recommend]
impl<E: PartialEq> Variant<E> for &E {
    #[inline]
    fn is(&self, variant: &E) -> bool {
        *self == variant
    }
}

/// What a lookup in a map gives.
#[diagnostic::do_not_recommend]
impl<E: PartialEq> Variant<E> for Option<&E> {
    #[inline]
    fn is(&self, variant: &E) -> bool {
        *self == Some(variant)
    }
}

#[diagnostic::do_not_recommend]
impl<T> Nullable for Option<T> {
    #[inline]
    fn is_null(&self) -> bool {
        self.is_none()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Nullable + ?Sized> Nullable for &T {
    #[inline]
    fn is_null(&self) -> bool {
        (**self).is_null()
    }
}

impl<T: Element + ?Sized> Element for &T {
    fn matches(&self, element: &str) -> bool {
        (**self).matches(element)
    }
}

impl<K: Text, V: Text> Element for (K, V) {
    fn matches(&self, element: &str) -> bool {
        let value = self
            .0
            .text()
            .and_then(|key| element.strip_prefix(key)?.strip_prefix(':'));
        value.is_some() && value == self.1.text()
    }
}

macro_rules! lists {
    ($([$($parameters:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element, $($parameters)*> List for $type {
            fn has(&self, element: &str) -> Option<bool> {
                Some(self.iter().any(|own| own.matches(element)))
            }
        }
    )*};
}

lists!([] [T], [] Vec<T>, [const N: usize] [T; N], [] BTreeSet<T>, [S] HashSet<T, S>);

macro_rules! pairs {
    ($([$($parameters:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: Text, V, $($parameters)*> Map for $type {
            type Value = V;

            fn find(&self, key: &str) -> Option<&V> {
                self.iter().find(|pair| pair.0.text() == Some(key)).map(|pair| &pair.1)
            }
        }
    )*};
}

pairs!([] [(K, V)], [] Vec<(K, V)>, [const N: usize] [(K, V); N]);

#[diagnostic::do_not_recommend]
impl<K: Borrow<str> + Eq + Hash, V, S: BuildHasher> Map for HashMap<K, V, S> {
    type Value = V;

    fn find(&self, key: &str) -> Option<&V> {
        self.get(key)
    }
}

#[diagnostic::do_not_recommend]
impl<K: Borrow<str> + Ord, V> Map for BTreeMap<K, V> {
    type Value = V;

    fn find(&self, key: &str) -> Option<&V> {
        self.get(key)
    }
}

/// Lets a reference to a field, or an `Option` of one, stand for the field.
macro_rules! forward {
    ($([$($bound:tt)*] $type:ty => |$this:ident| $inner:expr),*) => {$(
        forward!(@impl Number [$($bound)*] $type {
            const UNIT: Option<&'static str> = T::UNIT;
            #[inline] fn whole(&self) -> Option<i128> { let $this = self; T::whole($inner) }
            #[inline] fn real(&self) -> Option<f64> { let $this = self; T::real($inner) }
            #[inline] fn literal(number: f64) -> f64 { T::literal(number) }
        });
        forward!(@impl Integer [$($bound)*] $type {
            const UNIT: Option<&'static str> = T::UNIT;
            #[inline] fn integer(&self) -> Option<i64> { let $this = self; T::integer($inner) }
        });
        forward!(@impl Text [$($bound)*] $type {
            #[inline] fn text(&self) -> Option<&str> { let $this = self; T::text($inner) }
        });
        forward!(@impl Flag [$($bound)*] $type {
            #[inline] fn flag(&self) -> Option<bool> { let $this = self; T::flag($inner) }
        });
        forward!(@impl List [$($bound)*] $type {
            fn has(&self, element: &str) -> Option<bool> { let $this = self; T::has($inner, element) }
        });
        forward!(@impl Map [$($bound)*] $type {
            type Value = T::Value;
            fn find(&self, key: &str) -> Option<&T::Value> { let $this = self; T::find($inner, key) }
        });
        forward!(@impl NullableLabel [$($bound)*] $type {
            fn label(&self) -> Option<LabelText<'_>> { let $this = self; T::label($inner) }
        });
    )*};
    (@impl $trait:ident [$($bound:tt)*] $type:ty { $($items:tt)* }) => {
        #[diagnostic::do_not_recommend]
        impl<T: $trait + $($bound)*> $trait for $type { $($items)* }
    };
}

forward!([?Sized] &T => |this| this, [] Option<T> => |this| this.as_ref()?);
