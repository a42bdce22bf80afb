//! An attribute on a whole `impl` block.
//!
//! The block only gives each method a last attribute, the marker, that carries its options. A
//! method's own attribute runs first and takes the marker over; otherwise the marker expands. So
//! an override works under any name and behind `cfg_attr`, and its import stays in use.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, ImplItem, ItemImpl, LitBool, LitStr, ReturnType, Signature, Type,
    parse_quote_spanned,
};

use super::flow::mentions;
use super::function::Function;
use super::options::{Kind, Options};
use super::shape;
use crate::entries;
use crate::errors::Errors;
use crate::fragments::{self, Ungroup};

pub(super) fn expand(
    kind: Kind,
    args: TokenStream,
    item: &TokenStream,
) -> syn::Result<TokenStream> {
    let Ok(mut block) = syn::parse2::<ItemImpl>(fragments::prepare(item.clone())) else {
        return Err(wrong_item.parse2(item.clone()).map_or_else(
            |error| error,
            |keyword| {
                let message = format!(
                    "`#[{kind}]` goes on a function, a method or an `impl` block; move it to one"
                );
                syn::Error::new_spanned(keyword, message)
            },
        ));
    };
    Ungroup.visit_item_impl_mut(&mut block);
    let mut errors = Errors::default();
    let options = Options::parse(kind, entries::parse(args.clone())?, &mut errors);
    let flags = [&options.future, &options.stream, &options.skip];
    for (key, _) in flags.into_iter().flat_map(|flag| &flag.0) {
        let message = format!("`{key}` is about one method; put `#[{kind}({key})]` on that method");
        errors.at(key, message);
    }
    errors.finish()?;

    let (runtime, members) = (options.runtime(), block.items.clone());
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item
            && is_measurable(&method.sig, &method.attrs)
        {
            let is_fallible =
                returned_type(&method.sig, &members).is_some_and(shape::names_a_result);
            // With the method's span, the marker has the method's line. By the name `instrument`,
            // mockall knows not to copy it to a mock.
            method
                .attrs
                .push(parse_quote_spanned! {method.sig.ident.span()=>
                    #[#runtime::__private::instrument(#kind #is_fallible #args)]
                });
        }
    }
    Ok(block.into_token_stream())
}

/// The keyword of an item.
fn wrong_item(input: ParseStream) -> syn::Result<Option<proc_macro2::TokenTree>> {
    input.call(Attribute::parse_outer)?;
    input.parse::<syn::Visibility>()?;
    Ok(input.parse::<TokenStream>()?.into_iter().next())
}

fn is_measurable(sig: &Signature, attrs: &[Attribute]) -> bool {
    let naked = |attr: &Attribute| {
        attr.path().is_ident("unsafe") && mentions(attr.meta.to_token_stream(), "naked")
    };
    sig.constness.is_none() && !attrs.iter().any(naked)
}

/// The return type, or what it stands for if it is one of the block's own, as `Self::Future` is.
fn returned_type<'a>(sig: &'a Signature, members: &'a [ImplItem]) -> Option<&'a Type> {
    let ReturnType::Type(_, ty) = &sig.output else {
        return None;
    };
    let target = |member: &'a ImplItem| match (member, shape::bare(ty)) {
        (ImplItem::Type(alias), Type::Path(ty)) => {
            let names: Vec<_> = ty.path.segments.iter().map(|name| &name.ident).collect();
            (names.len() == 2 && names[0] == "Self" && *names[1] == alias.ident)
                .then_some(&alias.ty)
        }
        _ => None,
    };
    members.iter().find_map(target).or(Some(ty))
}

/// Removes the marker from a method.
pub(super) fn take_marker(function: &mut Function) -> Option<Attribute> {
    let is_marker = |attr: &Attribute| {
        let names = attr.path().segments.iter().rev().take(2);
        names
            .map(|name| name.ident.to_string())
            .eq(["instrument", "__private"])
    };
    let position = function.attrs.iter().position(is_marker)?;
    function.written = None;
    Some(function.attrs.remove(position))
}

/// A marker's options, without those that cannot apply to this method.
pub(super) fn options_for(method: &Function, marker: TokenStream) -> syn::Result<Options> {
    let parse = |input: ParseStream| {
        let kind = Kind::named(&input.parse::<Ident>()?);
        let kind = kind.ok_or_else(|| input.error("this attribute is internal to metertree"))?;
        Ok((kind, input.parse::<LitBool>()?.value, input.parse()?))
    };
    let (kind, is_fallible, args) = parse.parse2(marker)?;
    // The block has already reported what is wrong with them.
    let mut options = Options::parse(kind, entries::parse(args)?, &mut Errors::default());
    options.own_limit = None;
    if let Some(prefix) = &mut options.name {
        let name = format!("{}.{}", prefix.value(), method.sig.ident.unraw());
        *prefix = LitStr::new(&name, prefix.span());
    }
    if method.sig.receiver().is_none() {
        (options.labels).retain(|label| !mentions(label.expression(), "self"));
    }
    if !is_fallible {
        options.error_labels.clear();
    }
    Ok(options)
}
