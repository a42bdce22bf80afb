//! The tests that filters and function arguments make of a field.

use std::cmp::Ordering;

use super::field::{Flag, List, Map, Nullable, Number, Text, Variant};

/// `field["key"]`
#[inline]
pub fn lookup<'a, T: Map>(field: &'a T, key: &str) -> Option<&'a T::Value> {
    field.find(key)
}

/// `field == null`
#[inline]
pub fn is_null(field: &impl Nullable) -> bool {
    field.is_null()
}

/// `field == true`
#[inline]
pub fn is_flag(field: &impl Flag, flag: bool) -> bool {
    field.flag() == Some(flag)
}

/// `field == "text"`
#[inline]
pub fn is_text(field: &impl Text, text: &str) -> bool {
    field.text() == Some(text)
}

/// `field == Enum.VALUE`
#[inline]
pub fn is_variant<E>(field: &impl Variant<E>, variant: &E) -> bool {
    field.is(variant)
}

/// How `field` lies to a whole number. Integers are compared exactly.
#[inline]
pub fn compare_whole(field: &impl Number, number: i128) -> Option<Ordering> {
    match field.whole() {
        Some(whole) => Some(whole.cmp(&number)),
        None => compare_decimal(field, number as f64),
    }
}

/// How `field` lies to a decimal number.
#[inline]
pub fn compare_decimal<T: Number>(field: &T, number: f64) -> Option<Ordering> {
    field.real()?.partial_cmp(&T::literal(number))
}

/// `field like "x%"`. Only a first or last `%` is a wildcard.
#[inline]
pub fn like(field: &impl Text, pattern: &str) -> bool {
    let after_wildcard = pattern.strip_prefix('%');
    let rest = after_wildcard.unwrap_or(pattern);
    field
        .text()
        .is_some_and(|text| match (after_wildcard, rest.strip_suffix('%')) {
            (Some(_), Some(middle)) => text.contains(middle),
            (Some(end), None) => text.ends_with(end),
            (None, Some(start)) => text.starts_with(start),
            (None, None) => text == pattern,
        })
}

/// `field contain "element"`
#[inline]
pub fn contain(field: &impl List, element: &str) -> bool {
    field.has(element) == Some(true)
}

/// `field not contain "element"`
#[inline]
pub fn not_contain(field: &impl List, element: &str) -> bool {
    field.has(element) == Some(false)
}
