//! Writes an `async fn` as the `fn` that returns an `async` block, which is what it stands for.
//!
//! The block is then measured from outside, so no macro can hide an exit or an `.await`.
//!
//! ```text
//! fn load(key: Key) -> impl Future<Output = T> {
//!     unfolded(move |call| {               // runs at the first poll
//!         call.start(false, SITE.find(labels));
//!         async move { let key = key; ... }
//!     })
//! }
//! ```

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, Lifetime, ParenthesizedGenericArguments, Pat, PatIdent, PatType, ReturnType, Signature,
    Type, TypeImplTrait, TypeReference, parse_quote, parse_quote_spanned,
};

use super::{Subject, parameters};
use crate::instrument::code::{CALL, Code, RETURNS, at};
use crate::instrument::options::Kind;
use crate::instrument::shape::{self, InferUnnameable};

/// Whether this is an `async fn` that means the same when it is unfolded.
pub(super) fn applies(Subject { function, .. }: &Subject) -> bool {
    // An attribute that has yet to expand may count on the signature as it is.
    let renames = parameters::renames_any(&function.sig);
    let has_macro_below = function
        .macros()
        .any(|name| renames || Kind::named(name).is_none());
    // These attributes mean something else on a plain `fn`.
    let changes_meaning =
        function.has_attribute("must_use") || function.has_attribute("track_caller");
    let arguments = Opaque::in_arguments(&mut function.sig.clone());
    let mut result = Opaque::default();
    result.visit_return_type_mut(&mut function.sig.output.clone());
    // A returned closure gets its signature only from the return type of the body that it is in.
    let is_unclear = result.has_closure || result.has_macro || arguments.has_macro;
    !(has_macro_below || changes_meaning || is_unclear)
}

pub(super) fn emit(mut subject: Subject) -> TokenStream {
    let future = future(&mut subject);
    let (private, sig) = (&subject.code.private, &mut subject.function.sig);
    for lifetime in Opaque::in_arguments(sig).lifetimes {
        let after = sig.generics.lifetimes().count();
        sig.generics.params.insert(after, parse_quote!(#lifetime));
    }
    let mut output = match &sig.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    };
    let spelled = match shape::bare(&output) {
        Type::Never(_) => quote!(#private::Never),
        _ => quote!(#output),
    };
    // This `impl` is of edition 2024, so it captures every lifetime, as an `async fn` does.
    sig.output =
        parse_quote_spanned!(at(&output)=> -> impl ::core::future::Future<Output = #spelled>);
    sig.asyncness = None;
    InferUnnameable.visit_type_mut(&mut output);
    (subject.function)
        .with_statements(quote!(let #RETURNS = #private::Returns::<#output>::new(); #future))
}

/// The measured future, which takes the function's parameters over.
pub(super) fn future(subject: &mut Subject) -> TokenStream {
    let (body, Subject { function, code, .. }) = (subject.typed_body(), subject);
    parameters::excuse_assignments(function);
    // Captures are dropped in the order of their first mention, and after all locals.
    let (mut captures, mut bindings, mut start) = (quote!(), quote!(), code.start(false));
    for (index, parameter) in function.sig.inputs.iter_mut().enumerate() {
        let (written, binding) = (parameter.clone(), parameters::move_in(parameter, index));
        bindings.extend([binding.clone()]);
        if let (FnArg::Typed(written), FnArg::Typed(renamed)) = (written, parameter) {
            let (conditions, name) = (parameters::conditions(&written), renamed.pat.clone());
            captures.extend(quote!(#conditions let _ = &#name;));
            let labelled = lend_to_labels(written, renamed, &mut start, code);
            // As in any other function, an argument that only a label uses is not unused.
            bindings.extend(
                labelled
                    .iter()
                    .map(|each| quote!(#conditions let _ = #each;)),
            );
        } else {
            captures.extend(binding);
        }
    }
    let span = at(&function.tail());
    let (private, finisher) = (code.private_at(span), code.finisher());
    let future =
        quote_spanned!(span=> async move { if false { return #RETURNS.value(); } #bindings #body });
    quote_spanned!(span=> #private::unfolded(#RETURNS, move |#CALL| { #captures #start #future }, #finisher))
}

/// Lets the labels in `start` see what a parameter binds, and gives the variables that they use.
fn lend_to_labels(
    mut written: PatType,
    renamed: &mut PatType,
    start: &mut TokenStream,
    code: &Code,
) -> Vec<Ident> {
    let (name, is_renamed) = (renamed.pat.clone(), parameters::is_renamed(&written));
    if !is_renamed && matches!(&*written.pat, Pat::Ident(binding) if binding.mutability.is_some()) {
        *renamed.pat = parse_quote!(mut #name);
    }
    let mut all = Bindings(Vec::new());
    all.visit_pat_mut(&mut written.pat);
    let (private, all, mut labelled) = (&code.private, all.0.clone(), all.0);
    labelled.retain(|name| code.options.labels_mention(&name.to_string()));
    if is_renamed && !labelled.is_empty() {
        let attributes = |name| {
            written
                .attrs
                .iter()
                .filter(move |attr| attr.path().is_ident(name))
        };
        let conditions = attributes("cfg")
            .flat_map(|attr| attr.meta.require_list())
            .map(|list| &list.tokens);
        let (exists, allowed) = (quote!(all(#(#conditions),*)), attributes("allow"));
        let pattern = match &*written.pat {
            Pat::Paren(alternatives) => &alternatives.pat,
            pattern => pattern,
        };
        // A guard sees the bindings with their own types, while nothing has moved yet.
        *start = quote! {
            #[cfg(#exists)]
            match #name {
                #(#allowed)* #pattern if { #start false } => { #(let _ = #all;)* #private::never() }
                _ => {}
            }
            #[cfg(not(#exists))]
            { #start }
        };
    }
    labelled
}

/// Looks into `impl Trait`, and names the lifetimes that only an `async fn` may leave out there.
#[derive(Default)]
struct Opaque {
    inside: bool,
    lifetimes: Vec<Lifetime>,
    has_closure: bool,
    /// It has a macro, which may hide an `impl`.
    has_macro: bool,
}

impl Opaque {
    fn in_arguments(sig: &mut Signature) -> Self {
        let mut found = Self::default();
        (sig.inputs.iter_mut()).for_each(|parameter| found.visit_fn_arg_mut(parameter));
        found
    }
}

impl VisitMut for Opaque {
    fn visit_type_impl_trait_mut(&mut self, opaque: &mut TypeImplTrait) {
        let outside = std::mem::replace(&mut self.inside, true);
        visit_mut::visit_type_impl_trait_mut(self, opaque);
        self.inside = outside;
    }

    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        if self.inside {
            reference.lifetime.get_or_insert_with(|| parse_quote!('_));
        }
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if self.inside && lifetime.ident == "_" {
            let name = format!("'__elided{}", self.lifetimes.len());
            *lifetime = Lifetime::new(&name, Span::call_site());
            self.lifetimes.push(lifetime.clone());
        }
    }

    // The lifetimes of `Fn(&T)` and `fn(&T)` are their own.
    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut ParenthesizedGenericArguments) {
        self.has_closure |= self.inside;
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::FnPtr(_) => {}
            Type::Macro(_) | Type::Verbatim(_) => self.has_macro = true,
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Collects the variables of a pattern, and takes their `mut` away.
struct Bindings(Vec<Ident>);

impl VisitMut for Bindings {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        binding.mutability = None;
        self.0.push(binding.ident.clone());
        visit_mut::visit_pat_ident_mut(self, binding);
    }
}
