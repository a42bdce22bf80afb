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
/// The marker's option for a method that `error_labels` applies to.
const FALLIBLE: &str = "__fallible";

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
    let [marker, fallible, depth] =
        [MARKER, FALLIBLE, &depth.to_string()].map(|name| Ident::new(name, Span::call_site()));
    let aliases = associated_types(&block);
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item
            && is_measurable(method)
        {
            let is_fallible = returned_type(method, &aliases).is_some_and(shape::names_a_result);
            let fallible = is_fallible.then(|| quote!(#fallible,));
            // With the method's span, the marker has the method's line.
            method
                .attrs
                .push(parse_quote_spanned! {method.sig.ident.span()=>
                    #[#runtime::__private::#marker(#depth, #fallible #args)]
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

fn associated_types(block: &ItemImpl) -> Vec<(Ident, Type)> {
    let aliases = block.items.iter().filter_map(|item| match item {
        ImplItem::Type(alias) => Some((alias.ident.clone(), alias.ty.clone())),
        _ => None,
    });
    aliases.collect()
}

/// The return type, or what it stands for if it is one of the block's own, as `Self::Future` is.
fn returned_type<'a>(method: &'a ImplItemFn, aliases: &'a [(Ident, Type)]) -> Option<&'a Type> {
    let ReturnType::Type(_, ty) = &method.sig.output else {
        return None;
    };
    if let Type::Path(path) = shape::bare(ty)
        && let [first, alias] = path.path.segments.iter().collect::<Vec<_>>()[..]
        && first.ident == "Self"
        && let Some((_, target)) = aliases.iter().find(|(name, _)| *name == alias.ident)
    {
        return Some(target);
    }
    Some(ty)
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
    let is_fallible = entries.iter().any(|entry| entry.key == FALLIBLE);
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
    if !is_fallible {
        options.error_labels.clear();
    }
    Ok(options)
}
