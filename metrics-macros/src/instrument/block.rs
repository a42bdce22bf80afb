//! An attribute on a whole `impl` block, trait or inline module.
//!
//! The block only gives each function a last attribute, the marker, that carries its options. A
//! function's own attribute runs first and takes the marker over; otherwise the marker expands. So
//! an override works under any name and behind `cfg_attr`, and its import stays in use.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::VisitMut;
use syn::{Attribute, ImplItem, Item, ItemImpl, ItemMod, ReturnType, Signature, TraitItem, Type};

use super::flow::mentions;
use super::marker::Marker;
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
    let keyword = keyword.parse2(item.clone())?;
    let refuse = |place: &str| {
        Err(syn::Error::new_spanned(
            &keyword,
            format!("`#[{kind}]` {place}"),
        ))
    };
    let mut block = match syn::parse2(fragments::prepare(item.clone()))? {
        Item::Mod(ItemMod { content: None, .. }) => {
            return refuse("cannot see into a module's file; put it on the items there");
        }
        block @ (Item::Impl(_) | Item::Trait(_) | Item::Mod(_)) => block,
        _ => {
            return refuse(
                "goes on a function, an `impl` block, a trait or a module; move it to one",
            );
        }
    };
    let mut errors = Errors::default();
    let options = Options::parse(kind, entries::parse(args.clone())?, &mut errors);
    for (key, _) in options.future.0.iter().chain(&options.stream.0) {
        let message =
            format!("`{key}` is about one function; put `#[{kind}({key})]` on that function");
        errors.at(key, message);
    }
    errors.finish()?;

    Ungroup.visit_item_mut(&mut block);
    let marker = Marker {
        kind,
        within: String::new(),
        is_fallible: false,
        args,
    };
    mark(&mut block, &marker, &options.runtime());
    Ok(block.into_token_stream())
}

/// Where an item is refused.
fn keyword(input: ParseStream) -> syn::Result<Option<TokenTree>> {
    input.call(Attribute::parse_outer)?;
    input.parse::<syn::Visibility>()?;
    Ok(input.parse::<TokenStream>()?.into_iter().next())
}

fn mark(item: &mut Item, marker: &Marker, runtime: &TokenStream) {
    let mark_function = |sig: &Signature, attrs: &mut Vec<Attribute>, members: &[ImplItem]| {
        if is_measurable(sig, attrs) {
            let is_fallible = returned_type(sig, members).is_some_and(shape::names_a_result);
            let marker = Marker {
                is_fallible,
                ..marker.clone()
            };
            attrs.push(marker.attribute(runtime, sig.ident.span()));
        }
    };
    match item {
        Item::Fn(function) => mark_function(&function.sig, &mut function.attrs, &[]),
        Item::Impl(block) => {
            let is_type = |member: &&ImplItem| matches!(member, ImplItem::Type(_));
            let types: Vec<_> = block.items.iter().filter(is_type).cloned().collect();
            for member in &mut block.items {
                if let ImplItem::Fn(method) = member {
                    mark_function(&method.sig, &mut method.attrs, &types);
                }
            }
        }
        Item::Trait(block) => {
            for member in &mut block.items {
                if let TraitItem::Fn(method) = member
                    && method.default.is_some()
                {
                    mark_function(&method.sig, &mut method.attrs, &[]);
                }
            }
        }
        Item::Mod(module) => {
            for member in module.content.iter_mut().flat_map(|(_, members)| members) {
                let within = marker.within.clone() + &segments(member);
                mark(
                    member,
                    &Marker {
                        within,
                        ..marker.clone()
                    },
                    runtime,
                );
            }
        }
        _ => {}
    }
}

/// What an item of a module adds to the names of its functions, with a dot after each segment.
fn segments(item: &Item) -> String {
    let last = |path: &syn::Path| {
        let names = path
            .segments
            .last()
            .map(|name| (name.ident.unraw(), &name.arguments));
        names.map(|(name, arguments)| format!("{}.", quote!(#name #arguments)).replace(' ', ""))
    };
    match item {
        Item::Mod(ItemMod { ident, .. }) | Item::Trait(syn::ItemTrait { ident, .. }) => {
            format!("{}.", ident.unraw())
        }
        Item::Impl(ItemImpl {
            self_ty, trait_, ..
        }) => {
            let ty = match shape::bare(self_ty) {
                Type::Path(ty) => last(&ty.path),
                _ => None,
            };
            let implemented = trait_.as_ref().and_then(|(path, _)| last(path));
            ty.unwrap_or_else(|| "_.".into()) + &implemented.unwrap_or_default()
        }
        _ => String::new(),
    }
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
