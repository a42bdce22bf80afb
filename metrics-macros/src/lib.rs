//! The procedural macros of `metertree`.

#[cfg(feature = "oal")]
mod oal;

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
