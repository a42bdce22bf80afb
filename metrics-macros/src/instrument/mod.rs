//! `#[counted]`, `#[timed]`, `#[metered]` and their expression forms: one expander for all.
//!
//! 1. Parse: `options` and `function`. A `block` passes its options on to its functions in a `marker`.
//! 2. Validate: `validate` refuses what cannot be measured.
//! 3. Choose: `Strategy::choose`, from the `shape` of the result and the `flow` of the body.
//! 4. Emit: one file in `strategy` for each way of wrapping a body, from the pieces in `code`.

mod block;
mod code;
mod expression;
mod flow;
mod function;
mod marker;
mod neighbours;
mod options;
mod shape;
mod strategy;
mod validate;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::parse_quote;

pub(crate) use expression::expression;
use function::Function;
use marker::Marker;
pub(crate) use options::Kind;
use options::Options;
use shape::Shape;
use strategy::{Strategy, Subject};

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
    kind: Kind,
    mode: Mode,
    args: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let expanded = if neighbours::is_mock(&item) {
        neighbours::leave_mock(kind, &item)
    } else if let Some(function) = Function::parse(&item) {
        annotated(kind, mode, args, function)
    } else {
        block::expand(kind, args, &item)
    };
    or_as_written(expanded, &item)
}

/// Expands a function of an annotated block that has no attribute of its own.
pub(crate) fn inherited(mode: Mode, args: TokenStream, item: TokenStream) -> TokenStream {
    let Some(mut function) = Function::parse(&item) else {
        return item;
    };
    let options = syn::parse2(args).and_then(|marker: Marker| marker.resolve(&mut function));
    let expanded =
        options.and_then(|options| measured(function, &options, mode, Errors::default()));
    or_as_written(expanded, &item)
}

fn annotated(
    kind: Kind,
    mode: Mode,
    args: TokenStream,
    mut function: Function,
) -> syn::Result<TokenStream> {
    let mut errors = Errors::default();
    let mut entries = entries::parse(args.clone())?;
    let is_last = entries.extract_if(.., |entry| entry.key == LAST).count() > 0;
    let mut options = Options::parse(kind, entries, &mut errors);
    let markers: Vec<_> = function
        .attrs
        .extract_if(.., |attr| Marker::is(attr))
        .collect();
    let yields = !is_last && neighbours::go_first(&function, &options);
    let position = function.attrs.len();
    function.attrs.extend(markers);
    // An attribute that yields leaves its markers for later, but needs a block's `crate`.
    let mut unresolved = yields.then(|| function.clone());
    if let Some(marker) = Marker::take(&mut function, |_| true) {
        options.inherit(marker.resolve(&mut function)?);
    }
    if let Some(function) = &mut unresolved {
        let (runtime, last) = (options.runtime(), Ident::new(LAST, Span::call_site()));
        let attribute = parse_quote!(#[#runtime::#kind(#last, #args)]);
        function.attrs.insert(position, attribute);
        return Ok(function.with_prologue(TokenStream::new()));
    }
    measured(function, &options, mode, errors)
}

fn measured(
    function: Function,
    options: &Options,
    mode: Mode,
    mut errors: Errors,
) -> syn::Result<TokenStream> {
    if options.skip.on().is_some() {
        return errors.finish().map(|()| function.as_written());
    }
    let shape = Shape::of(&function, options);
    validate::function(&function, &shape, options, &mut errors);
    errors.finish()?;

    let subject = Subject::new(function, shape, options);
    let (unmeasured, checks_every_option) = subject.unmeasured();
    if mode == Mode::Off {
        return Ok(unmeasured);
    }
    // Rustdoc and Clippy build no program, and should speak of what the author wrote: an `async fn`
    // stays one in the docs, and an `#[expect(clippy::needless_return)]` still finds its `return`.
    let for_tools = if checks_every_option {
        unmeasured
    } else {
        // A function that only an unchecked option uses would look like dead code.
        Strategy::choose(&subject, false).emit(subject.clone())
    };
    let for_compiler = Strategy::choose(&subject, true).emit(subject);
    // A `cfg` on the one that stays would cost it its doctests, and earn it a badge on docs.rs.
    Ok(quote! {
        #[cfg_attr(any(doc, clippy), cfg(false))]
        #for_compiler
        #[cfg_attr(not(any(doc, clippy)), cfg(false))]
        #for_tools
    })
}

/// The user's item survives every error, so that editors keep working and no more errors follow.
fn or_as_written(expanded: syn::Result<TokenStream>, item: &TokenStream) -> TokenStream {
    expanded.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}
