//! Rust's types as Jolokia clients know them.

use std::any::TypeId;
use std::fmt::Display;
use std::str::FromStr;

use crate::Error;

/// Why a write or an operation did not succeed.
pub(in crate::reporters::admin) enum Fault {
    /// A value did not parse, so the application's code did not run.
    Unparsable { is_number: bool, why: String },
    /// The application's code returned this.
    Failed(Error),
}

macro_rules! is_any_of {
    ($type:ty: $($other:ty),+) => {
        [$(TypeId::of::<$other>()),+].contains(&TypeId::of::<$type>())
    };
}

pub(in crate::reporters::admin) fn java_type<T: 'static>() -> &'static str {
    if is_any_of!(T: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize) {
        "long"
    } else if is_any_of!(T: f32, f64) {
        "double"
    } else if is_any_of!(T: bool) {
        "boolean"
    } else if is_any_of!(T: String, &str) {
        "java.lang.String"
    } else if is_any_of!(T: ()) {
        "void"
    } else {
        "java.lang.Object"
    }
}

/// Clients send even numbers as text, so every value is parsed from text.
pub(super) fn parse<T: FromStr<Err: Display> + 'static>(text: &str) -> Result<T, Fault> {
    text.parse().map_err(|why| Fault::Unparsable {
        is_number: matches!(java_type::<T>(), "long" | "double"),
        why: match accepted::<T>() {
            Some(accepted) => format!("{text:?} is not {accepted}"),
            None => format!("{text:?} is not valid: {why}"),
        },
    })
}

/// What a primitive type takes, in words. Its own error would call the `-` of `-5` a bad digit.
fn accepted<T: 'static>() -> Option<String> {
    macro_rules! integers {
        ($($type:ty),+) => {$(
            if is_any_of!(T: $type) {
                return Some(format!("a whole number from {} to {}", <$type>::MIN, <$type>::MAX));
            }
        )+};
    }
    integers!(
        i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
    );
    match java_type::<T>() {
        "double" => Some("a number".to_owned()),
        "boolean" => Some("true or false".to_owned()),
        _ => None,
    }
}
