//! Whether the output of a boxed future outlives the box, as far as syntax tells.
//!
//! `BoxFuture<'a, T>` does not promise `T: 'a`, but putting it in a second box needs that.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{FnArg, Generics, Ident, Signature, Type, TypeParam, TypeParamBound, WherePredicate};

use super::flow::mentions;
use super::shape::bare;

/// Whether a second box might not compile. `in_bounded_block` tells that the parameters of the
/// function's `impl` are no obstacle; a method's own attribute cannot see them.
pub(super) fn is_in_doubt(sig: &Signature, in_bounded_block: bool) -> bool {
    let output = sig.output.to_token_stream();
    let names = |name: &str| mentions(output.clone(), name);
    let mut returned = lifetimes(output.clone());
    returned.retain(|name| name != "static");
    returned.dedup();

    let own = sig.generics.type_params().any(|parameter| {
        names(&parameter.ident.to_string())
            && !is_bounded(parameter, &sig.generics)
            && !is_borrowed(&parameter.ident, sig)
    });
    // A box that borrows `self` is outlived by everything in `Self`.
    let borrows_self = sig.receiver().is_some_and(|receiver| {
        let named = lifetimes(receiver.to_token_stream());
        returned
            .iter()
            .any(|name| name == "_" || named.contains(name))
    });
    let is_own = |name: &String| sig.generics.type_params().any(|own| own.ident == name);
    let mut outer_names = ('A'..='Z').map(String::from).chain(["Self".to_owned()]);
    let outer = outer_names.any(|name| names(&name) && !is_own(&name));
    own || returned.len() > 1 || outer && !in_bounded_block && !borrows_self
}

/// Whether each type parameter has a lifetime among its bounds.
pub(super) fn are_bounded(generics: &Generics) -> bool {
    generics
        .type_params()
        .all(|parameter| is_bounded(parameter, generics))
}

fn is_bounded(parameter: &TypeParam, generics: &Generics) -> bool {
    let predicates = generics.where_clause.iter().flat_map(|all| &all.predicates);
    let in_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(predicate) => Some(predicate),
        _ => None,
    });
    in_clause
        .filter(|predicate| parameter.ident == predicate.bounded_ty.to_token_stream().to_string())
        .flat_map(|predicate| &predicate.bounds)
        .chain(&parameter.bounds)
        .any(|bound| matches!(bound, TypeParamBound::Lifetime(_)))
}

fn is_borrowed(name: &Ident, sig: &Signature) -> bool {
    sig.inputs.iter().any(|input| {
        matches!(input, FnArg::Typed(typed)
            if matches!(bare(&typed.ty), Type::Reference(_))
                && mentions(typed.ty.to_token_stream(), &name.to_string()))
    })
}

/// Their names, without the apostrophe.
fn lifetimes(tokens: TokenStream) -> Vec<String> {
    let mut found = Vec::new();
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Punct(mark) if mark.as_char() == '\'' => {
                found.extend(tokens.next().map(|name| name.to_string()));
            }
            TokenTree::Group(group) => found.extend(lifetimes(group.stream())),
            _ => {}
        }
    }
    found
}
