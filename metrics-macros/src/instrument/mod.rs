//! `#[counted]`, `#[timed]`, `#[metered]` and their expression forms: one expander for all.
//!
//! `options` and `function` parse. `shape` tells what a function returns, and `flow` how its body
//! can be left. `expand` puts a measured body together from the pieces in `code`, `parameters`
//! and `boxes`, and `unfold` does so for an `async fn`.

mod boxes;
mod code;
mod expand;
mod expression;
mod flow;
mod function;
mod impl_block;
mod options;
mod parameters;
mod shape;
mod unfold;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::parse_quote;

pub(crate) use expression::expression;
use function::{Function, Item};
pub(crate) use options::Depth;
use options::Options;

use crate::entries;
use crate::errors::Errors;

/// The option of an attribute that has moved itself behind the function's other attributes.
const LAST: &str = "__last";

/// Whether to measure, or under `--cfg metertree_off` only to check the options.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    On,
    Off,
}

pub(crate) fn attribute(
    depth: Depth,
    mode: Mode,
    args: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let expanded = match Item::parse(item.clone()) {
        Item::Function(function) => annotated(depth, mode, args, *function, &item),
        Item::Impl(block) => impl_block::expand(depth, args, *block),
        Item::Other(keyword) => {
            let message = format!(
                "`#[{depth}]` goes on a function, a method or an `impl` block; move it to one"
            );
            Err(syn::Error::new(
                keyword.unwrap_or_else(Span::call_site),
                message,
            ))
        }
    };
    or_as_written(expanded, &item)
}

/// Expands a method of an annotated `impl` block that has no attribute of its own.
pub(crate) fn inherited(mode: Mode, args: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = match Item::parse(item.clone()) {
        Item::Function(function) => impl_block::options_for(&function, args)
            .and_then(|options| expand::function(*function, &options, mode, Some(&item))),
        _ => Ok(item.clone()),
    };
    or_as_written(expanded, &item)
}

fn annotated(
    depth: Depth,
    mode: Mode,
    args: TokenStream,
    mut function: Function,
    written: &TokenStream,
) -> syn::Result<TokenStream> {
    let mut errors = Errors::default();
    let mut entries = entries::parse(args.clone())?;
    let is_last = entries.extract_if(.., |entry| entry.key == LAST).count() > 0;
    let mut options = Options::parse(depth, entries, &mut errors);
    let marker = impl_block::take_marker(&mut function);
    if let Some(marker) = &marker {
        let args = marker.meta.require_list()?.tokens.clone();
        options.inherit(impl_block::options_for(&function, args)?);
    }
    if !options.skips() {
        options.check_max_series(&mut errors);
        function.check(depth, &mut errors);
    }
    errors.finish()?;
    if !is_last && function.macros().next().is_some() && expand::obscures(&mut function, &options) {
        // The other macros go first, and so see the function as its author wrote it.
        let runtime = options.runtime();
        let [depth, last] =
            [&depth.to_string(), LAST].map(|name| Ident::new(name, Span::call_site()));
        function
            .attrs
            .push(parse_quote!(#[#runtime::#depth(#last, #args)]));
        function.attrs.extend(marker);
        return Ok(function.with_prologue(TokenStream::new()));
    }
    expand::function(
        function,
        &options,
        mode,
        marker.is_none().then_some(written),
    )
}

/// The user's item survives every error, so that editors keep working and no more errors follow.
fn or_as_written(expanded: syn::Result<TokenStream>, item: &TokenStream) -> TokenStream {
    expanded.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}
