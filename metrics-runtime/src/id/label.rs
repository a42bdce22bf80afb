//! Label values, as text, without allocating.

use std::borrow::Cow;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::NonZero;
use std::rc::Rc;
use std::sync::Arc;

/// The value of a label that has none: no error, no result, or `None`.
pub(crate) const NONE: &str = "none";

/// What can be the value of a label, in an attribute or as the key of a [`Family`](crate::Family).
///
/// That is text, integers, `bool`, `char`, IP and socket addresses, an [`io::Error`] or its kind, an
/// enum with [`#[derive(Label)]`](macro@crate::Label), with the feature `tower` also `http`'s
/// `Method` and `StatusCode`, and a reference, box or `Option` of any of them. `None` gives `none`.
/// Only the derive implements this trait: for another type, label with a field or a method, as in
/// `labels(shop = order.shop)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the value of a label",
    label = "expected text, an integer, a `bool` or an enum",
    note = "put `#[derive(Label)]` on an enum, or label with a field or a method of this value"
)]
pub trait Label {
    #[doc(hidden)]
    fn __label(&self) -> LabelText<'_>;

    /// Its value if it is an integer of up to 64 bits, which is cheaper to keep than its text.
    #[doc(hidden)]
    #[inline(always)]
    fn __integer(&self) -> Option<i128> {
        None
    }
}

#[allow(missing_docs, missing_debug_implementations)]
pub enum LabelText<'a> {
    Text(&'a str),
    /// The text is `bytes[start..]`.
    Inline {
        bytes: [u8; INLINE],
        start: u8,
    },
}

/// Enough for the longest value, a `SocketAddrV6` with a scope.
const INLINE: usize = 58;

#[allow(missing_docs)]
impl LabelText<'_> {
    #[inline]
    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Inline { bytes, start } => {
                str::from_utf8(&bytes[usize::from(*start)..]).unwrap_or(NONE)
            }
        }
    }

    fn formatted(text: std::fmt::Arguments) -> Self {
        let mut bytes = [0; INLINE];
        let mut rest = &mut bytes[..];
        // What does not fit is cut.
        let _ = rest.write_fmt(text);
        let start = rest.len();
        bytes.rotate_right(start);
        Self::Inline {
            bytes,
            start: start as u8,
        }
    }

    /// Several times as fast as `formatted`.
    #[inline]
    fn decimal(negative: bool, mut magnitude: u64) -> Self {
        let mut bytes = [b'-'; INLINE];
        let mut start = INLINE;
        loop {
            start -= 1;
            bytes[start] = b'0' + (magnitude % 10) as u8;
            magnitude /= 10;
            if magnitude == 0 {
                return Self::Inline {
                    bytes,
                    start: start as u8 - u8::from(negative),
                };
            }
        }
    }
}

/// The text of a label's value.
#[inline]
pub fn label<T: Label + ?Sized>(value: &T) -> LabelText<'_> {
    value.__label()
}

macro_rules! label_values {
    ($([$($ty:ty),*] |$value:ident| $label:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        #[allow(clippy::unnecessary_cast, reason = "one cast serves every width")]
        impl Label for $ty {
            #[inline]
            fn __label(&self) -> LabelText<'_> {
                let $value = self;
                $label
            }
        }
    )*)*};
}

label_values! {
    [str, String] |text| LabelText::Text(text);
    [bool] |flag| LabelText::Text(if *flag { "true" } else { "false" });
    [NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>]
        |number| LabelText::decimal(false, number.get() as u64);
    [u128, i128, char] |value| LabelText::formatted(format_args!("{value}"));
    [IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6]
        |address| LabelText::formatted(format_args!("{address}"));
    [io::ErrorKind] |kind| LabelText::formatted(format_args!("{kind:?}"));
    [io::Error] |error| LabelText::formatted(format_args!("{:?}", error.kind()));
    [Cow<'_, str>] |text| LabelText::Text(text);
}

#[cfg(feature = "tower")]
label_values! {
    [http::Method, http::StatusCode] |value| LabelText::Text(value.as_str());
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Label for $ty {
            #[inline]
            fn __label(&self) -> LabelText<'_> {
                let number = *self as i128;
                LabelText::decimal(number < 0, number.unsigned_abs() as u64)
            }

            #[inline(always)]
            fn __integer(&self) -> Option<i128> {
                Some(*self as i128)
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

macro_rules! pointers {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Label + ?Sized> Label for $ty {
            #[inline]
            fn __label(&self) -> LabelText<'_> {
                T::__label(self)
            }

            #[inline(always)]
            fn __integer(&self) -> Option<i128> {
                T::__integer(self)
            }
        }
    )*};
}

pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);

#[diagnostic::do_not_recommend]
impl<T: Label> Label for Option<T> {
    #[inline]
    fn __label(&self) -> LabelText<'_> {
        self.as_ref().map_or(LabelText::Text(NONE), T::__label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_read_as_they_display() {
        let mut random = fastrand::Rng::with_seed(7);
        let any_size = std::iter::repeat_with(|| random.i64(..) >> random.u32(..64));
        for number in any_size.take(2_000).chain([0, i64::MIN, i64::MAX]) {
            assert_eq!(label(&number).as_str(), number.to_string());
            assert_eq!(
                label(&(number as u64)).as_str(),
                (number as u64).to_string()
            );
        }
        assert_eq!(label(&i128::MIN).as_str(), i128::MIN.to_string());
        assert_eq!(label(&'é').as_str(), "é");
    }

    #[test]
    fn the_longest_address_is_whole() {
        let longest = SocketAddrV6::new([u16::MAX; 8].into(), u16::MAX, 0, u32::MAX);
        assert_eq!(label(&longest).as_str(), longest.to_string());
    }
}
