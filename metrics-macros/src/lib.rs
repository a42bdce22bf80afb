//! The procedural macros of `metertree`, which re-exports and documents them.
//!
//! Each macro that measures has an `_off` twin, which the runtime exports in its place under
//! `--cfg metertree_off`. This crate cannot look at that flag: with `--target`, Cargo does not
//! pass it to procedural macros.

mod case;
mod entries;
mod errors;
mod fragments;
mod instrument;
mod key_traits;
mod label;
mod metrics;
mod names;
#[cfg(feature = "oal")]
mod oal;

use proc_macro::TokenStream;
use syn::parse_macro_input;

use instrument::{Kind, Mode};

macro_rules! measuring {
    ($($kind:ident, $mode:ident: $attribute:ident, $expression:ident;)*) => {$(
        #[proc_macro_attribute]
        pub fn $attribute(args: TokenStream, item: TokenStream) -> TokenStream {
            instrument::attribute(Kind::$kind, Mode::$mode, args.into(), item.into()).into()
        }

        #[proc_macro]
        pub fn $expression(input: TokenStream) -> TokenStream {
            instrument::expression(Kind::$kind, Mode::$mode, input.into()).into()
        }
    )*};
}

measuring! {
    Counted, On: counted, count;
    Timed, On: timed, time;
    Metered, On: metered, meter;
    Counted, Off: counted_off, count_off;
    Timed, Off: timed_off, time_off;
    Metered, Off: metered_off, meter_off;
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn inherited(args: TokenStream, item: TokenStream) -> TokenStream {
    instrument::inherited(Mode::On, args.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn inherited_off(args: TokenStream, item: TokenStream) -> TokenStream {
    instrument::inherited(Mode::Off, args.into(), item.into()).into()
}

#[proc_macro_derive(Metrics, attributes(metrics, metric))]
pub fn derive_metrics(input: TokenStream) -> TokenStream {
    metrics::derive(&parse_macro_input!(input)).into()
}

#[proc_macro_derive(Label, attributes(label))]
pub fn derive_label(input: TokenStream) -> TokenStream {
    label::derive(&parse_macro_input!(input)).into()
}

/// Compiles aggregation rules. See the `metertree::oal` module.
#[cfg(feature = "oal")]
#[proc_macro]
pub fn oal(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    oal::expand_rules(input.into()).into()
}

/// Marks a struct as a source of events for `oal!`. See the `metertree::oal` module.
#[cfg(feature = "oal")]
#[proc_macro_derive(Source, attributes(source))]
pub fn derive_source(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    oal::expand_source(input.into()).into()
}
