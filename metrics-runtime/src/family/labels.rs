//! Keys that are text already.

/// `N` label values as text: a string for one, and an array or tuple of strings for any number.
///
/// Implement it to make a struct of your own a [key](super::FamilyKey).
#[diagnostic::on_unimplemented(
    message = "this family takes {N} label value(s), which `{Self}` is not",
    note = "pass a string for one label, and an array such as `[\"a\", \"b\"]` for several"
)]
pub trait LabelValues<const N: usize> {
    /// The values, in the order of the family's label keys.
    fn label_values(&self) -> [&str; N];
}

impl<T: AsRef<str> + ?Sized> LabelValues<1> for &T {
    #[inline]
    fn label_values(&self) -> [&str; 1] {
        [(**self).as_ref()]
    }
}

impl LabelValues<1> for String {
    #[inline]
    fn label_values(&self) -> [&str; 1] {
        [self]
    }
}

impl<T: AsRef<str>, const N: usize> LabelValues<N> for [T; N] {
    #[inline]
    fn label_values(&self) -> [&str; N] {
        std::array::from_fn(|at| self[at].as_ref())
    }
}

macro_rules! tuple {
    ($count:literal: $($part:ident $at:tt),+) => {
        impl<$($part: AsRef<str>),+> LabelValues<$count> for ($($part,)+) {
            #[inline]
            fn label_values(&self) -> [&str; $count] {
                [$(self.$at.as_ref()),+]
            }
        }
    };
}

tuple!(2: A 0, B 1);
tuple!(3: A 0, B 1, C 2);
tuple!(4: A 0, B 1, C 2, D 3);
