//! The other attribute macros on an item.

use proc_macro2::{Span, TokenStream, TokenTree};

use super::function::Function;
use super::shape::Shape;
use super::strategy::renames_any;
use super::{Kind, Options};

/// Whether the macros below the attribute expand first, because measuring could hide what they
/// look for: the future that the body ends in, or a parameter's pattern.
pub(super) fn go_first(function: &Function, options: &Options) -> bool {
    // An `async fn` cannot unfold above another macro. `#[instrument]` is the usual one, and adds
    // too little time for the order to matter.
    let may_unfold_then = function.is_async() && function.macros().all(|name| name == "instrument");
    function.macros().next().is_some()
        && (Shape::of(function, options).is_lazy() || renames_any(&function.sig) || may_unfold_then)
}

/// Whether `mockall::automock` wrote this item, and copied the attribute to it from the real one.
pub(super) fn is_mock(item: &TokenStream) -> bool {
    let end = item.clone().into_iter().last().map(|token| match token {
        TokenTree::Group(braces) => braces.span_open(),
        semicolon => semicolon.span(),
    });
    let source = end.and_then(|span| span.source_text());
    source.is_some_and(|text| {
        text.trim_end_matches([']', ')']).ends_with("automock") || text.contains("automock(")
    })
}

/// A mock is not measured. The attribute of a method or a trait is also copied to fields, where
/// the compiler refuses it, and to one module, which is the occasion to say what helps.
pub(super) fn leave_mock(kind: Kind, item: &TokenStream) -> syn::Result<TokenStream> {
    if syn::parse2::<syn::ItemMod>(item.clone()).is_err() {
        return Ok(item.clone());
    }
    let message = format!(
        "mockall copies `#[{kind}]` to places where it cannot stand; put it above `#[automock]`, \
         or write `use metertree::{kind} as instrument;` and `#[instrument]`, which is not copied"
    );
    Err(syn::Error::new(Span::call_site(), message))
}
