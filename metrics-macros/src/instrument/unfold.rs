//! Writes an `async fn` as the `fn` that returns an `async` block, which is what it stands for.
//!
//! A future keeps room for all that it captured, and for each variable that was ever borrowed. So
//! an argument is stored once more if it passes from an `async fn` into a nested block, or if a
//! label borrows it there. Unfolded, there is one block, and the labels come before it.
//!
//! ```text
//! fn load(key: Key) -> impl Future<Output = T> {
//!     call.reserve(SITE.find(labels));
//!     measure(async move { let key = key; ... }, call)
//! }
//! ```

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, Lifetime, ParenthesizedGenericArguments, Pat, PatIdent, PatType, ReceiverKind,
    ReturnType, Signature, Type, TypeImplTrait, TypeReference, parse_quote,
};

use super::code::{Begins, Code, local};
use super::flow::Flow;
use super::function::Function;
use super::options::{Depth, Options};
use super::parameters;
use super::shape::{self, InferUnnameable, Shape};
use crate::names;

/// What a call leaves over of the 128 bytes by which a future may grow.
const SPARE_BYTES: usize = 48;

/// Whether the arguments that would be stored once more may take up too much room.
pub(super) fn is_needed(sig: &Signature, flow: &Flow, options: &Options) -> bool {
    const REFERENCE: usize = 16;
    let is_stored_again = |parameter: &&FnArg| match parameter {
        _ if flow.hidden => true,
        FnArg::Receiver(_) => options.labels_mention("self"),
        FnArg::Typed(typed) => !in_labels(&typed.pat, options).is_empty(),
    };
    let size = |parameter: &FnArg| match parameter {
        FnArg::Receiver(receiver) => {
            matches!(receiver.kind, ReceiverKind::Reference(..)).then_some(REFERENCE)
        }
        FnArg::Typed(typed) => match shape::bare(&typed.ty) {
            Type::Reference(_) => Some(REFERENCE),
            other => shape::primitive_size(other),
        },
    };
    let total: Option<usize> = sig.inputs.iter().filter(is_stored_again).map(size).sum();
    sig.asyncness.is_some() && total.is_none_or(|bytes| bytes > SPARE_BYTES)
}

/// The measured function, if it needs to be unfolded and can be.
pub(super) fn function(
    function: &Function,
    shape: &Shape,
    flow: &Flow,
    code: &Code,
) -> Option<TokenStream> {
    let Code { private, call, .. } = code;
    if matches!(shape, Shape::Closure)
        || !is_needed(&function.sig, flow, code.options)
        || must_stay_async(function)
    {
        return None;
    }
    let mut function = function.clone();
    let output = unfold_signature(&mut function.sig, code)?;

    let mut start = code.start(names::description(&function.attrs), Begins::WhenPolled);
    let mut bindings = TokenStream::new();
    for (index, parameter) in function.sig.inputs.iter_mut().enumerate() {
        bindings.extend(match parameter {
            // What is captured is dropped after all locals, as the first parameter should be.
            FnArg::Receiver(receiver) => {
                let receiver = receiver.self_token;
                quote!(let _ = &#receiver;)
            }
            FnArg::Typed(typed) => move_in(typed, index, &mut start, code),
        });
    }
    let (declare_call, finisher) = (code.declare_call(), code.finisher());
    let (returns, body) = (local("__returns"), &function.body);
    Some(function.with_statements(quote! {
        #declare_call
        let #returns = #private::Returns::<#output>::new();
        #start
        #private::measure(
            async move {
                if false { return #returns.value(); }
                #bindings
                if false { #returns.value() } else #body
            },
            #call,
            #returns,
            #finisher,
        )
    }))
}

/// Both forms of a function. Documentation and Clippy get the one that is still an `async fn`.
pub(super) fn beside(unfolded: &TokenStream, folded: &TokenStream) -> TokenStream {
    quote! {
        #[cfg(not(any(doc, clippy)))]
        #unfolded
        #[cfg(any(doc, clippy))]
        #folded
    }
}

/// Whether an attribute that has yet to expand may count on the signature as it is.
fn must_stay_async(function: &Function) -> bool {
    let is_ours = |name: &Ident| Depth::ALL.iter().any(|depth| *name == depth.to_string());
    let renames = parameters::renames_any(&function.sig);
    function.macros().any(|name| renames || !is_ours(name))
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
    sig.output = parse_quote!(-> impl ::core::future::Future<Output = #spelled>);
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

/// Binds a parameter in the block, and lets the labels in `start` see what it binds before that.
fn move_in(
    parameter: &mut PatType,
    index: usize,
    start: &mut TokenStream,
    code: &Code,
) -> TokenStream {
    let (mut pattern, is_renamed) = ((*parameter.pat).clone(), parameters::is_renamed(parameter));
    let labelled = in_labels(&pattern, code.options);
    let binding = parameters::bind_again(parameter, index);
    if labelled.is_empty() {
        return binding;
    }
    if is_renamed {
        // A guard sees the bindings with their own types, while nothing has moved yet.
        let (argument, private) = (&parameter.pat, &code.private);
        let names = Bindings::of(&mut pattern);
        *start = quote!(match #argument {
            #pattern if { #start false } => {
                #(let _ = #names;)*
                #private::never()
            }
            _ => {}
        });
    } else if matches!(
        pattern,
        Pat::Ident(PatIdent {
            mutability: Some(_),
            ..
        })
    ) {
        let name = &parameter.pat;
        *parameter.pat = parse_quote!(mut #name);
    }
    // As in any other function, an argument that only a label uses is not unused.
    let conditions = parameter
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("cfg"));
    quote!(#binding #(#conditions)* { #(let _ = #labelled;)* })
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
