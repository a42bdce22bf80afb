//! Aggregation rules: `oal!` and `#[derive(Source)]`.

use proc_macro2::TokenStream;

pub(crate) fn expand_rules(input: TokenStream) -> TokenStream {
    input
}

pub(crate) fn expand_source(_input: TokenStream) -> TokenStream {
    TokenStream::new()
}
