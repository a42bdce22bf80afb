//! The ways to write a family's key.
//!
//! Text comes as [`LabelValues`], and all else as a [`Label`]. The two overlap, and the impls of one
//! trait may not. So each way has a `Form` of its own, which the compiler infers. That works as long
//! as only one way fits a type, which is what [`KeyTraits`] sees to.

use std::borrow::Cow;
use std::io;
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::NonZero;
use std::rc::Rc;
use std::sync::Arc;

use super::LabelValues;
use crate::id::label::{Label, LabelText, label};

/// The key of a [`Family`](crate::Family) with `N` labels: one value, or an array or tuple of them.
///
/// A value is text or any other [`Label`](trait@Label). `Form` is inferred; leave it as `_` or as a
/// type parameter.
///
/// ```
/// use metertree::{Counter, Family, Label, Spec};
///
/// #[derive(Label)]
/// enum Reason {
///     OutOfStock,
/// }
///
/// let spec = Spec::new("refused").labels(["reason", "status"]);
/// let refused: Family<Counter, 2> = metertree::root().metric(spec);
/// refused.with((Reason::OutOfStock, 409)).inc();
/// assert_eq!(refused.with(["OutOfStock", "409"]).total(), 1);
/// ```
///
/// Write `Some(value)` for a value that is only known as `T: Label`, or whose enum has bounds on
/// its parameters. It gives the same text.
#[diagnostic::on_unimplemented(
    message = "this family takes {N} label value(s), which `{Self}` is not",
    note = "a value is text, an integer, a `bool`, an address or an enum with `#[derive(Label)]`",
    note = "pass one value for one label, and a tuple such as `(\"a\", 7)` for several"
)]
pub trait FamilyKey<const N: usize, Form> {
    #[doc(hidden)]
    fn __with_values<R>(&self, look: impl FnOnce([&str; N]) -> R) -> R;
}

/// Says of a label whether it is also `AsRef<str>` (`TEXT`), and whether it is also [`LabelValues`].
/// Where it is, those give its text.
pub trait KeyTraits<const TEXT: bool, const VALUES: bool> {}

/// Its constants say what to put in a type's [`KeyTraits`].
#[expect(missing_debug_implementations, reason = "never made")]
pub struct Probe<T>(PhantomData<T>);

#[expect(missing_docs)]
impl<T> Probe<T>
where
    for<'a> &'a T: LabelValues<1>,
{
    pub const TEXT: bool = true;
}

#[expect(missing_docs)]
impl<T: LabelValues<1>> Probe<T> {
    pub const VALUES: bool = true;
}

/// Applies where the inherent constants of [`Probe`] do not.
#[expect(missing_docs)]
pub trait Lacks {
    const TEXT: bool = false;
    const VALUES: bool = false;
}

impl<T> Lacks for Probe<T> {}

macro_rules! key_traits {
    ($text:literal: $($ty:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl KeyTraits<$text, false> for $ty {}
    )+};
}

key_traits!(true: Cow<'_, str>, Box<str>, Rc<str>, Arc<str>, &mut str, &mut String);
key_traits!(false: bool, char, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
key_traits!(false: NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>);
key_traits!(false: IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6);
key_traits!(false: io::Error, io::ErrorKind, dyn Label + '_);
#[cfg(feature = "tower")]
key_traits!(true: http::Method);
#[cfg(feature = "tower")]
key_traits!(false: http::StatusCode);

impl<T: KeyTraits<false, false> + ?Sized> KeyTraits<false, false> for &T {}
impl<T: KeyTraits<false, false> + ?Sized> KeyTraits<false, false> for &mut T {}
impl<T> KeyTraits<false, false> for Box<T> {}
impl<T> KeyTraits<false, false> for Rc<T> {}
impl<T> KeyTraits<false, false> for Arc<T> {}
impl<T> KeyTraits<false, false> for Option<T> {}

/// The forms.
#[derive(Debug)]
pub enum AsValues {}
#[derive(Debug)]
pub enum AsText {}
#[derive(Debug)]
pub enum AsLabel {}

/// One value of a tuple.
pub trait Part<Form> {
    fn text(&self) -> LabelText<'_>;
}

impl<T: AsRef<str>> Part<AsText> for T {
    #[inline]
    fn text(&self) -> LabelText<'_> {
        LabelText::Text(self.as_ref())
    }
}

impl<T: Label + KeyTraits<false, false>> Part<AsLabel> for T {
    #[inline]
    fn text(&self) -> LabelText<'_> {
        label(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: LabelValues<N>, const N: usize> FamilyKey<N, AsValues> for T {
    #[inline(always)]
    fn __with_values<R>(&self, look: impl FnOnce([&str; N]) -> R) -> R {
        look(self.label_values())
    }
}

#[diagnostic::do_not_recommend]
impl<T: AsRef<str> + KeyTraits<true, false>> FamilyKey<1, AsText> for T {
    #[inline]
    fn __with_values<R>(&self, look: impl FnOnce([&str; 1]) -> R) -> R {
        look([self.as_ref()])
    }
}

#[diagnostic::do_not_recommend]
impl<T: Label + KeyTraits<false, false>> FamilyKey<1, AsLabel> for T {
    #[inline]
    fn __with_values<R>(&self, look: impl FnOnce([&str; 1]) -> R) -> R {
        look([label(self).as_str()])
    }
}

#[diagnostic::do_not_recommend]
impl<T: Part<AsLabel>, const N: usize> FamilyKey<N, [AsLabel; N]> for [T; N] {
    #[inline]
    fn __with_values<R>(&self, look: impl FnOnce([&str; N]) -> R) -> R {
        look(
            self.each_ref()
                .map(T::text)
                .each_ref()
                .map(LabelText::as_str),
        )
    }
}

/// A tuple that is all text is [`LabelValues`]. The others have an impl for each place that their
/// first other value can have.
macro_rules! tuples {
    ($($count:literal <$($free:ident),*> ($($at:tt $part:ident: $form:ident),+);)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($part: Part<$form>,)+ $($free),*> FamilyKey<$count, ($($form,)+)> for ($($part,)+) {
            #[inline]
            fn __with_values<R>(&self, look: impl FnOnce([&str; $count]) -> R) -> R {
                look([$(self.$at.text().as_str()),+])
            }
        }
    )+};
}

tuples! {
    2 <X> (0 A: AsLabel, 1 B: X);
    2 <> (0 A: AsText, 1 B: AsLabel);
    3 <X, Y> (0 A: AsLabel, 1 B: X, 2 C: Y);
    3 <Y> (0 A: AsText, 1 B: AsLabel, 2 C: Y);
    3 <> (0 A: AsText, 1 B: AsText, 2 C: AsLabel);
    4 <X, Y, Z> (0 A: AsLabel, 1 B: X, 2 C: Y, 3 D: Z);
    4 <Y, Z> (0 A: AsText, 1 B: AsLabel, 2 C: Y, 3 D: Z);
    4 <Z> (0 A: AsText, 1 B: AsText, 2 C: AsLabel, 3 D: Z);
    4 <> (0 A: AsText, 1 B: AsText, 2 C: AsText, 3 D: AsLabel);
}
