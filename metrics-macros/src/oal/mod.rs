//! Aggregation rules: `oal!` and `#[derive(Source)]`.
//!
//! `parse` checks everything that the text alone can show. Fields and their types are left to
//! the compiler: `expand` writes each access at the span of the user's token.

mod expand;
mod model;
mod names;
mod parse;
mod source;

use proc_macro2::TokenStream;

/// Expands the statements that are sound, beside the errors of those that are not.
pub(crate) fn expand_rules(input: TokenStream) -> TokenStream {
    let (block, errors) = parse::block(input);
    let mut output = expand::block(&block);
    output.extend(errors.into_iter().map(syn::Error::into_compile_error));
    output
}

pub(crate) fn expand_source(input: TokenStream) -> TokenStream {
    syn::parse2(input).map_or_else(syn::Error::into_compile_error, |input| {
        source::derive(&input)
    })
}

fn default_crate() -> syn::Path {
    syn::parse_quote!(::metertree)
}
