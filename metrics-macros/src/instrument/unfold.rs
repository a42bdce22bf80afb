//! Writes an `async fn` as the `fn` that returns an `async` block, which is what it stands for.
//!
//! The block is then measured from outside, so no macro can hide an exit. Inside an `async fn`, a
//! nested block would store the arguments once more, and so would a label that borrows one.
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

use super::code::{self, Code, local};
use super::function::Function;
use super::options::{Depth, Options};
use super::parameters;
use super::shape::{self, InferUnnameable, Shape};
use crate::names;

/// The measured function, if it is an `async fn` that can be unfolded.
pub(super) fn function(function: &Function, shape: &Shape, code: &Code) -> Option<TokenStream> {
    if function.sig.asyncness.is_none()
        || matches!(shape, Shape::Closure)
        || must_stay_async(function, code.options)
    {
        return None;
    }
    let mut function = function.clone();
    let output = unfold_signature(&mut function.sig, code)?;
    parameters::excuse_assignments(&mut function);

    let mut start = code.start(names::description(&function.attrs), false);
    // Captures are dropped in the order of their first mention, and after all locals.
    let (mut captures, mut bindings) = (TokenStream::new(), TokenStream::new());
    for (index, parameter) in function.sig.inputs.iter_mut().enumerate() {
        match parameter {
            FnArg::Receiver(receiver) => {
                let name = receiver.self_token;
                captures.extend(quote!(let _ = &#name;));
                bindings.extend(quote!(let _ = &#name;));
            }
            FnArg::Typed(typed) => {
                let (name, binding) = move_in(typed, index, &mut start, code);
                let conditions = parameters::conditions(typed);
                captures.extend(quote!(#conditions let _ = &#name;));
                bindings.extend(binding);
            }
        }
    }
    let (run, returns, body) = (&code.run, local("__returns"), &function.body);
    let span = code::at(&function.tail());
    let (private, finisher) = (code.private_at(span), code.finisher());
    Some(function.with_statements(quote_spanned! {span=>
        let #returns = #private::Returns::<#output>::new();
        #private::unfolded(
            #returns,
            move |#run| {
                #captures
                #start
                async move {
                    if false { return #returns.value(); }
                    #bindings
                    if false { #returns.value() } else #body
                }
            },
            #finisher,
        )
    }))
}

fn must_stay_async(function: &Function, options: &Options) -> bool {
    // An attribute that has yet to expand may count on the signature as it is.
    let is_ours = |name: &Ident| Depth::ALL.iter().any(|depth| *name == depth.to_string());
    let renames = parameters::renames_any(&function.sig);
    let has_macro_below = function.macros().any(|name| renames || !is_ours(name));
    let is_conditional_pattern = |parameter: &FnArg| {
        matches!(parameter, FnArg::Typed(typed) if parameters::is_renamed(typed)
            && !parameters::conditions(typed).is_empty()
            && !in_labels(&typed.pat, options).is_empty())
    };
    // These attributes mean something else on a plain `fn`.
    let changes_meaning = ["must_use", "track_caller"]
        .iter()
        .any(|name| function.has_attribute(name));
    has_macro_below || changes_meaning || function.sig.inputs.iter().any(is_conditional_pattern)
}

/// Gives the future's output, or nothing if the signature means something else without `async`.
fn unfold_signature(sig: &mut Signature, code: &Code) -> Option<Type> {
    let private = &code.private;
    let mut output = match &sig.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    };
    let mut result = Opaque::default();
    result.visit_type_mut(&mut output.clone());
    let mut arguments = Opaque::default();
    for parameter in &mut sig.inputs {
        arguments.visit_fn_arg_mut(parameter);
    }
    // A returned closure gets its signature only from the return type of the body that it is in.
    if result.has_closure || result.has_macro || arguments.has_macro {
        return None;
    }
    for lifetime in arguments.lifetimes {
        let after = sig.generics.lifetimes().count();
        sig.generics.params.insert(after, parse_quote!(#lifetime));
    }
    sig.asyncness = None;
    let spelled = match shape::bare(&output) {
        Type::Never(_) => quote!(#private::Never),
        _ => quote!(#output),
    };
    // This `impl` is of edition 2024, so it captures every lifetime, as an `async fn` does.
    let span = code::at(&output);
    sig.output = parse_quote_spanned!(span=> -> impl ::core::future::Future<Output = #spelled>);
    InferUnnameable.visit_type_mut(&mut output);
    Some(output)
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

/// Lets the labels in `start` see what a parameter binds. Gives the parameter's new name, and the
/// statements that bind it in the block.
fn move_in(
    parameter: &mut PatType,
    index: usize,
    start: &mut TokenStream,
    code: &Code,
) -> (Pat, TokenStream) {
    let mut pattern = (*parameter.pat).clone();
    let (is_renamed, labelled) = (
        parameters::is_renamed(parameter),
        in_labels(&pattern, code.options),
    );
    let mut allowed = parameter.attrs.clone();
    allowed.retain(|attr| attr.path().is_ident("allow"));
    let binding = parameters::bind_again(parameter, index);
    let name = (*parameter.pat).clone();
    if !is_renamed && matches!(&pattern, Pat::Ident(binding) if binding.mutability.is_some()) {
        *parameter.pat = parse_quote!(mut #name);
    }
    if labelled.is_empty() {
        return (name, binding);
    }
    if is_renamed {
        if let Pat::Paren(alternatives) = pattern {
            pattern = *alternatives.pat;
        }
        // A guard sees the bindings with their own types, while nothing has moved yet.
        let (private, all) = (&code.private, Bindings::of(&mut pattern));
        *start = quote!(match #name {
            #(#allowed)* #pattern if { #start false } => {
                #(let _ = #all;)*
                #private::never()
            }
            _ => {}
        });
    }
    // As in any other function, an argument that only a label uses is not unused.
    let conditions = parameters::conditions(parameter);
    (
        name,
        quote!(#binding #conditions { #(let _ = #labelled;)* }),
    )
}

/// The variables of `pattern` that labels may use.
fn in_labels(pattern: &Pat, options: &Options) -> Vec<Ident> {
    let mut names = Bindings::of(&mut pattern.clone());
    names.retain(|name| options.labels_mention(&name.to_string()));
    names
}

/// Collects the variables of a pattern, and takes their `mut` away.
struct Bindings(Vec<Ident>);

impl Bindings {
    fn of(pattern: &mut Pat) -> Vec<Ident> {
        let mut bindings = Self(Vec::new());
        bindings.visit_pat_mut(pattern);
        bindings.0
    }
}

impl VisitMut for Bindings {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        binding.mutability = None;
        self.0.push(binding.ident.clone());
        visit_mut::visit_pat_ident_mut(self, binding);
    }
}
