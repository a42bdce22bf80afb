//! An attribute on a whole `impl` block.
//!
//! The block only gives each method a last attribute, the marker, that carries its options. A
//! method's own attribute runs first and takes the marker over; otherwise the marker expands. So
//! an override works under any name and behind `cfg_attr`, and its import stays in use.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, ImplItem, ImplItemFn, ItemImpl, LitStr, ReturnType, Type, parse_quote_spanned,
};

use super::flow::mentions;
use super::function::Function;
use super::options::{Depth, Options};
use super::shape;
use crate::entries;
use crate::errors::Errors;

const MARKER: &str = "__metertree_inherited";

pub(super) fn expand(
    depth: Depth,
    args: TokenStream,
    mut block: ItemImpl,
) -> syn::Result<TokenStream> {
    let mut errors = Errors::default();
    let options = Options::parse(depth, entries::parse(args.clone())?, &mut errors);
    for (key, _) in options.future.iter().chain(&options.skip) {
        errors.at(
            key,
            format!("`{key}` is about one method; put `#[{depth}({key})]` on that method"),
        );
    }
    errors.finish()?;

    let runtime = options.runtime();
    let marker = Ident::new(MARKER, Span::call_site());
    let depth = Ident::new(&depth.to_string(), Span::call_site());
    let futures = associated_futures(&block);
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item
            && is_measurable(method)
        {
            let future = returns_one_of(method, &futures).then(|| quote!(future,));
            // With the method's span, the marker has the method's line.
            method
                .attrs
                .push(parse_quote_spanned! {method.sig.ident.span()=>
                    #[#runtime::__private::#marker(#depth, #future #args)]
                });
        }
    }
    Ok(block.into_token_stream())
}

fn is_measurable(method: &ImplItemFn) -> bool {
    let naked = |attr: &Attribute| {
        attr.path().is_ident("unsafe") && mentions(attr.meta.to_token_stream(), "naked")
    };
    method.sig.constness.is_none() && !method.attrs.iter().any(naked)
}

/// The block's associated types that are boxed futures, such as a tower service's `Future`.
fn associated_futures(block: &ItemImpl) -> Vec<Ident> {
    let futures = block.items.iter().filter_map(|item| match item {
        ImplItem::Type(alias) if shape::is_pinned_future(&alias.ty) => Some(alias.ident.clone()),
        _ => None,
    });
    futures.collect()
}

fn returns_one_of(method: &ImplItemFn, aliases: &[Ident]) -> bool {
    if let ReturnType::Type(_, ty) = &method.sig.output
        && let Type::Path(ty) = shape::bare(ty)
        && let [first, alias] = ty.path.segments.iter().collect::<Vec<_>>()[..]
    {
        method.sig.asyncness.is_none() && first.ident == "Self" && aliases.contains(&alias.ident)
    } else {
        false
    }
}

/// Removes the marker from a method.
pub(super) fn take_marker(function: &mut Function) -> Option<Attribute> {
    let is_marker = |attr: &Attribute| {
        attr.path()
            .segments
            .last()
            .is_some_and(|last| last.ident == MARKER)
    };
    let position = function.attrs.iter().position(is_marker)?;
    Some(function.attrs.remove(position))
}

/// A marker's options, without those that cannot apply to this method.
pub(super) fn options_for(method: &Function, marker: TokenStream) -> syn::Result<Options> {
    let mut entries = entries::parse(marker)?;
    let named = |depth: &Depth| {
        entries
            .first()
            .is_some_and(|entry| entry.key == depth.to_string())
    };
    let Some(depth) = Depth::ALL.into_iter().find(named) else {
        return Err(syn::Error::new(
            Span::call_site(),
            "this attribute is internal to metertree",
        ));
    };
    entries.remove(0);
    // The block has already reported what is wrong with them.
    let mut options = Options::parse(depth, entries, &mut Errors::default());

    if let Some(prefix) = &mut options.name {
        let name = format!("{}.{}", prefix.value(), method.sig.ident.unraw());
        *prefix = LitStr::new(&name, prefix.span());
    }
    if method.sig.receiver().is_none() {
        options
            .labels
            .retain(|label| !mentions(label.value.to_token_stream(), "self"));
    }
    if options.future.is_none() && !shape::names_a_result(&method.sig.output) {
        options.error_labels.clear();
    }
    Ok(options)
}
