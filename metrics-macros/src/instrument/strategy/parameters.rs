//! Moves a function's parameters into the closure or `async` block that its body runs in, so that
//! they are still dropped after its locals and temporaries, and from last to first.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Attribute, FnArg, Ident, Pat, PatType, PatWild, Signature, parse_quote};

use crate::instrument::flow::mentions;
use crate::instrument::function::Function;

/// The statements that take a parameter over. `self` can only be captured, and is then dropped
/// after all locals, as it should be.
pub(super) fn move_in(parameter: &mut FnArg, index: usize) -> TokenStream {
    match parameter {
        FnArg::Receiver(syn::Receiver { self_token, .. }) => quote!(let _ = &#self_token;),
        FnArg::Typed(typed) => bind_again(typed, index),
    }
}

/// Whether `move_in` would change a name in the signature.
pub(crate) fn renames_any(sig: &Signature) -> bool {
    let renamed = |parameter: &FnArg| matches!(parameter, FnArg::Typed(typed) if is_renamed(typed));
    sig.inputs.iter().any(renamed)
}

/// An attribute about lints can cover only one binding of a name.
pub(super) fn is_renamed(parameter: &PatType) -> bool {
    plain_name(&parameter.pat).is_none() || !parameter.attrs.iter().all(is_condition)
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
    let Pat::Ident(binding) = pattern else {
        return None;
    };
    // With a capital it is a unit struct or a variant, which binds nothing.
    let binds = !binding.ident.to_string().starts_with(char::is_uppercase);
    (binds && binding.by_ref.is_none() && binding.subpat.is_none()).then_some(&binding.ident)
}

/// Binds the parameter's pattern as a local, and leaves a plain name in its place.
fn bind_again(parameter: &mut PatType, index: usize) -> TokenStream {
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
    let underscore = name.to_string().starts_with('_').then(
        || quote!(#[allow(clippy::used_underscore_binding, clippy::no_effect_underscore_binding)]),
    );
    quote!(#whole #conditions #(#lints)* #underscore let #pattern = #name;)
}

/// Makes each `_` look generated. In a `let`, the compiler refuses one that stands for a lock.
struct Wildcards;

impl VisitMut for Wildcards {
    fn visit_pat_wild_mut(&mut self, wildcard: &mut PatWild) {
        wildcard.underscore_token = Default::default();
    }
}

/// For a method whose body is about to capture `mut self`. The compiler takes a field of a capture
/// for never read, even if a destructor reads it. Others may `forbid` that lint, so get no `allow`.
pub(super) fn excuse_assignments(function: &mut Function) {
    let is_mutable = (function.sig.receiver()).is_some_and(|own| own.mutability.is_some());
    if is_mutable && assigns_field(function.block()) {
        (function.attrs).push(parse_quote!(#[allow(unused_assignments)]));
    }
}

/// Whether there is a `self.field = ..` or the like, also in a macro.
fn assigns_field(tokens: TokenStream) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    (0..tokens.len()).any(|at| match &tokens[at..] {
        [TokenTree::Group(group), ..] => assigns_field(group.stream()),
        [TokenTree::Ident(word), rest @ ..] if word == "self" => {
            let fields = rest
                .chunks(2)
                .take_while(|step| step[0].to_string() == ".")
                .count();
            let signs = rest
                .iter()
                .skip(2 * fields)
                .take(3)
                .map(TokenTree::to_string);
            let signs: String = signs
                .take_while(|sign| "+-*/%^&|<>=".contains(sign))
                .collect();
            let compares = ["==", "<=", ">="]
                .iter()
                .any(|each| signs.starts_with(each));
            fields > 0 && signs.contains('=') && !compares
        }
        _ => false,
    })
}
