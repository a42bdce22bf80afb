//! Moves a function's parameters into the closure or `async` block that its body runs in, so that
//! they are still dropped after its locals and temporaries, and from last to first.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, FnArg, Ident, Pat, PatIdent, PatType, ReceiverKind, Signature, Type, parse_quote,
};

use super::flow::mentions;
use super::shape::bare;

/// The first statements of the closure or block. May rename parameters in `sig`.
///
/// A parameter is either bound again as a local, or captured whole. Locals are dropped before
/// captures, and captures in the order of their first mention. So the leading parameters are
/// captured, last one first, and the others bound again. Binding keeps every warning about a
/// parameter, but would store it once more in a future.
pub(super) fn move_in(sig: &mut Signature, body: &TokenStream) -> TokenStream {
    let mut capturing = sig.asyncness.is_some();
    let mut captured = Vec::new();
    let mut bound = TokenStream::new();
    for (index, parameter) in sig.inputs.iter_mut().enumerate() {
        match parameter {
            // A reference has nothing to drop, and is captured if the body uses it.
            FnArg::Receiver(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {}
            FnArg::Typed(typed) if matches!(bare(&typed.ty), Type::Reference(_)) => {}
            FnArg::Receiver(receiver) => captured.push(receiver.self_token.to_token_stream()),
            FnArg::Typed(typed) => {
                let used =
                    plain_name(&typed.pat).filter(|name| mentions(body.clone(), &name.to_string()));
                match used {
                    Some(name) if capturing && typed.attrs.is_empty() => {
                        captured.push(name.to_token_stream())
                    }
                    _ => {
                        capturing = false;
                        bound.extend(bind_again(typed, index));
                    }
                }
            }
        }
    }
    captured.reverse();
    quote!(#(let _ = &#captured;)* #bound)
}

/// Whether `bind_again` would change a name in the signature.
pub(super) fn renames_any(sig: &Signature) -> bool {
    let renamed = |parameter: &FnArg| matches!(parameter, FnArg::Typed(typed) if is_renamed(typed));
    sig.inputs.iter().any(renamed)
}

pub(super) fn is_renamed(parameter: &PatType) -> bool {
    plain_name(&parameter.pat).is_none_or(|name| name.to_string().starts_with('_'))
}

pub(super) fn plain_name(pattern: &Pat) -> Option<&Ident> {
    match pattern {
        Pat::Ident(PatIdent {
            by_ref: None,
            subpat: None,
            ident,
            ..
        }) => {
            // With a capital it is a unit struct or a variant, which binds nothing.
            Some(ident).filter(|name| !name.to_string().starts_with(char::is_uppercase))
        }
        _ => None,
    }
}

/// Binds the parameter's pattern as a local, and leaves a plain name in its place.
pub(super) fn bind_again(parameter: &mut PatType, index: usize) -> TokenStream {
    let is = |attr: &Attribute, names: &[&str]| names.iter().any(|name| attr.path().is_ident(name));
    let lints: Vec<_> = parameter
        .attrs
        .extract_if(.., |attr| is(attr, &["allow", "expect", "warn", "deny"]))
        .collect();
    let conditions: Vec<_> = parameter
        .attrs
        .iter()
        .filter(|attr| is(attr, &["cfg"]))
        .collect();
    let conditions = quote!(#(#conditions)*);

    let pattern = (*parameter.pat).clone();
    let (whole, source) = match plain_name(&pattern) {
        // Clippy objects to a use of the user's own `_name`, and to binding it without an effect.
        Some(name) if name.to_string().starts_with('_') => {
            let name = Ident::new(&name.to_string(), Span::mixed_site());
            *parameter.pat = parse_quote!(#name);
            (None, quote!(::core::convert::identity(#name)))
        }
        Some(name) => {
            *parameter.pat = parse_quote!(#name);
            (None, name.to_token_stream())
        }
        None => {
            let name = format_ident!("__arg{index}", span = Span::mixed_site());
            *parameter.pat = parse_quote!(#name);
            // What the pattern leaves behind stays in this local, as it would in the parameter.
            (
                Some(quote!(#conditions let mut #name = #name;)),
                name.to_token_stream(),
            )
        }
    };
    quote!(#whole #conditions #(#lints)* let #pattern = #source;)
}
