//! Moves a function's parameters into the closure or `async` block that its body runs in, so that
//! they are still dropped after its locals and temporaries, and from last to first.

use proc_macro2::{Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, FnArg, Ident, Pat, PatIdent, PatType, PatWild, ReceiverKind, Signature, Type,
    parse_quote,
};

use super::flow::mentions;
use super::function::Function;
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
                        captured.push(name.to_token_stream());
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

/// A `_name` must stay unused, and an attribute about lints can cover only one binding of a name.
pub(super) fn is_renamed(parameter: &PatType) -> bool {
    plain_name(&parameter.pat).is_none_or(|name| name.to_string().starts_with('_'))
        || !parameter.attrs.iter().all(is_condition)
}

/// Whether it may remove its parameter.
fn is_condition(attr: &Attribute) -> bool {
    mentions(attr.meta.to_token_stream(), "cfg")
}

/// The attributes that a statement about this parameter needs.
pub(super) fn conditions(parameter: &PatType) -> TokenStream {
    let conditions = parameter.attrs.iter().filter(|attr| is_condition(attr));
    quote!(#(#conditions)*)
}

fn plain_name(pattern: &Pat) -> Option<&Ident> {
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
    let (is_renamed, conditions) = (is_renamed(parameter), conditions(parameter));
    let lints: Vec<_> = parameter
        .attrs
        .extract_if(.., |attr| !is_condition(attr))
        .collect();
    let mut pattern = (*parameter.pat).clone();
    Wildcards.visit_pat_mut(&mut pattern);
    let own_name = plain_name(&pattern).filter(|_| !is_renamed).cloned();
    let name = own_name.unwrap_or(format_ident!("__arg{index}", span = Span::mixed_site()));
    *parameter.pat = parse_quote!(#name);
    // What the pattern leaves behind stays in this local, as it would in the parameter.
    let whole = is_renamed.then(|| quote!(#conditions let mut #name = #name;));
    // Clippy objects to binding a `_name` without an effect.
    let source = match plain_name(&pattern) {
        Some(_) if is_renamed => quote!(::core::convert::identity(#name)),
        _ => quote!(#name),
    };
    quote!(#whole #conditions #(#lints)* let #pattern = #source;)
}

/// Makes each `_` look generated. In a `let`, the compiler refuses one that stands for a lock.
struct Wildcards;

impl VisitMut for Wildcards {
    fn visit_pat_wild_mut(&mut self, wildcard: &mut PatWild) {
        wildcard.underscore_token = Default::default();
    }
}

/// For a function whose body is about to capture its parameters. The compiler takes a field of a
/// capture for never read, even if a destructor reads it.
pub(super) fn excuse_assignments(function: &mut Function) {
    let body = function.body.to_token_stream();
    let assigned = |parameter: &FnArg| match parameter {
        FnArg::Receiver(receiver) => {
            receiver.mutability.is_some() && assigns_field(body.clone(), "self")
        }
        // Only `move_in` captures these, and only in an `async fn`.
        FnArg::Typed(typed) => {
            function.sig.asyncness.is_some()
                && !matches!(bare(&typed.ty), Type::Reference(_))
                && plain_name(&typed.pat)
                    .is_some_and(|name| assigns_field(body.clone(), &name.to_string()))
        }
    };
    if function.sig.inputs.iter().any(assigned) {
        function
            .attrs
            .push(parse_quote!(#[allow(unused_assignments)]));
    }
}

/// Whether there is a `name.field = ..` or the like, also in a macro.
fn assigns_field(tokens: TokenStream, name: &str) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_dot = |token: &TokenTree| matches!(token, TokenTree::Punct(dot) if dot.as_char() == '.');
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Group(group) => assigns_field(group.stream(), name),
        TokenTree::Ident(ident) if ident == name => {
            let rest = &tokens[at + 1..];
            let fields = rest.chunks(2).take_while(|step| is_dot(&step[0])).count();
            let signs = rest.iter().skip(2 * fields).map_while(|token| match token {
                TokenTree::Punct(sign) => Some(sign),
                _ => None,
            });
            let mut operator = String::new();
            for sign in signs {
                operator.push(sign.as_char());
                if sign.spacing() == Spacing::Alone {
                    break;
                }
            }
            fields > 0 && operator.ends_with('=') && !["==", "!=", "<=", ">="].contains(&&*operator)
        }
        _ => false,
    })
}
