//! The attributes, the expression forms and the derives.
//!
//! Attributes record in the global registry, so each test has functions of its own.

#![forbid(unsafe_code)]
#![allow(clippy::duplicate_mod)]

mod blocks;
#[cfg(feature = "testing")]
mod capture;
mod derive;
mod expressions;
mod fragments;
mod keep;
mod labels;
mod modules;
mod names;
mod other_macros;
#[cfg(feature = "stream")]
mod streams;
mod support;

/// Every shape of function is tested with each of the three attributes.
macro_rules! shapes {
    ($($attribute:ident: timed $timed:literal, in_flight $in_flight:literal;)*) => {$(
        #[path = "shapes"]
        mod $attribute {
            use metertree::$attribute as measure;

            const KIND: crate::support::Kind =
                crate::support::Kind { timed: $timed, in_flight: $in_flight };

            mod bodies;
            mod drop_order;
            mod futures;
            mod lints;
            mod neighbours;
            mod outcomes;
            mod paths;
            mod signatures;
            mod sizes;
        }
    )*};
}

shapes! {
    counted: timed false, in_flight false;
    timed: timed true, in_flight false;
    metered: timed true, in_flight true;
}
