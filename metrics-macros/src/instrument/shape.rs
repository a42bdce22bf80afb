//! What a function returns, as far as its syntax tells.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, GenericArgument, Ident, PathArguments, PathSegment, ReturnType, Stmt, Token, Type,
    TypeParamBound, parse_quote,
};

use super::function::Function;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

pub(super) enum Shape {
    /// A value that ends the call.
    Value,
    /// `!`
    Never,
    /// A closure behind `impl Trait`. The compiler infers its signature only while it stands in
    /// return position, so it has to stay there.
    Closure,
    /// `impl Future`, with its output.
    Future(Box<Type>),
    Boxed(Boxing),
}

/// How a returned future is boxed, and so has to be boxed again.
pub(super) enum Boxing {
    Pinned,
    Unpinned,
    /// Behind an alias, says the `future` option at this span.
    Alias(Span),
}

impl Shape {
    /// `future` is the option of that name.
    pub(super) fn of(function: &Function, future: Option<&(Ident, bool)>) -> syn::Result<Self> {
        let is_async = function.sig.asyncness.is_some();
        let ty = match &function.sig.output {
            ReturnType::Type(_, ty) => Some(bare(ty)),
            ReturnType::Default => None,
        };
        let recognised = ty
            .filter(|_| !is_async)
            .and_then(|ty| Self::of_future(ty, &function.body));
        match (future, recognised, ty) {
            (None | Some((_, true)), Some(shape), _) => Ok(shape),
            (Some((key, true)), None, Some(Type::Path(_) | Type::Macro(_))) if !is_async => {
                Ok(Self::Boxed(Boxing::Alias(key.span())))
            }
            (Some((key, true)), ..) => {
                let message = "`future` is for a plain `fn` that returns an alias of \
                               `Pin<Box<dyn Future>>`; remove it";
                Err(syn::Error::new(key.span(), message))
            }
            (.., Some(Type::Never(_))) => Ok(Self::Never),
            (.., Some(ty)) if hides_closure(ty, tail(&function.body)) => Ok(Self::Closure),
            _ => Ok(Self::Value),
        }
    }

    fn of_future(ty: &Type, body: &Block) -> Option<Self> {
        if let Type::ImplTrait(opaque) = ty {
            return future_output(&opaque.bounds).map(|output| Self::Future(Box::new(output)));
        }
        if is_pinned_future(ty) {
            return Some(Self::Boxed(Boxing::Pinned));
        }
        if let Some(bounds) = argument_of(ty, "Box").and_then(bounds_of) {
            let unpin = traits(bounds).any(|name| name.ident == "Unpin");
            return (unpin && future_output(bounds).is_some())
                .then_some(Self::Boxed(Boxing::Unpinned));
        }
        // An `async` block has no name, so an alias for a box of one must be a boxed future.
        let is_alias = last_segment(ty).is_some_and(|last| last.ident != "Pin");
        let pins_async = matches!(tail(body).and_then(pinned), Some(Expr::Async(_)));
        (is_alias && pins_async).then_some(Self::Boxed(Boxing::Pinned))
    }
}

pub(super) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        other => other,
    }
}

fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match bare(ty) {
        Type::Path(ty) => ty.path.segments.last(),
        _ => None,
    }
}

fn arguments(segment: &PathSegment) -> impl Iterator<Item = &GenericArgument> {
    let list = match &segment.arguments {
        PathArguments::AngleBracketed(list) => Some(&list.args),
        _ => None,
    };
    list.into_iter().flatten()
}

/// The `T` of `wrapper<T>`.
fn argument_of<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    match arguments(last_segment(ty).filter(|last| last.ident == wrapper)?).next()? {
        GenericArgument::Type(argument) => Some(bare(argument)),
        _ => None,
    }
}

fn bounds_of(ty: &Type) -> Option<&Bounds> {
    match ty {
        Type::ImplTrait(opaque) => Some(&opaque.bounds),
        Type::TraitObject(object) => Some(&object.bounds),
        _ => None,
    }
}

fn traits(bounds: &Bounds) -> impl Iterator<Item = &PathSegment> {
    bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    })
}

/// The output, if these are the bounds of a future and the measuring future can meet them all.
fn future_output(bounds: &Bounds) -> Option<Type> {
    const KEPT: [&str; 9] = [
        "Future",
        "Send",
        "Sync",
        "Unpin",
        "UnwindSafe",
        "RefUnwindSafe",
        "Sized",
        "Clone",
        "Debug",
    ];
    let future = traits(bounds).find(|name| name.ident == "Future")?;
    // Aliases for the auto traits, such as `MaybeSend`, are common in portable code.
    let kept = |name: &PathSegment| {
        let name = name.ident.to_string();
        KEPT.contains(&&*name) || name.ends_with("Send") || name.ends_with("Sync")
    };
    let output = arguments(future).find_map(|argument| match argument {
        GenericArgument::AssocType(output) if output.ident == "Output" => Some(output.ty.clone()),
        _ => None,
    });
    // With other arguments it is some other trait of that name.
    let mut output = output.or_else(|| future.arguments.is_none().then(|| parse_quote!(_)))?;
    InferUnnameable.visit_type_mut(&mut output);
    traits(bounds).all(kept).then_some(output)
}

/// Replaces the types that only a signature may name.
struct InferUnnameable;

impl VisitMut for InferUnnameable {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) | Type::Never(_) => *ty = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

pub(super) fn is_pinned_future(ty: &Type) -> bool {
    let pinned = argument_of(ty, "Pin").and_then(|pointer| argument_of(pointer, "Box"));
    match pinned.and_then(bounds_of) {
        Some(bounds) => future_output(bounds).is_some(),
        None => last_segment(ty)
            .is_some_and(|last| last.ident == "BoxFuture" || last.ident == "LocalBoxFuture"),
    }
}

fn hides_closure(ty: &Type, tail: Option<&Expr>) -> bool {
    match bare(ty) {
        Type::ImplTrait(opaque) => {
            let callable =
                |name: &PathSegment| matches!(name.arguments, PathArguments::Parenthesized(_));
            traits(&opaque.bounds).any(callable) || matches!(tail, Some(Expr::Closure(_)))
        }
        Type::Tuple(tuple) => tuple
            .elems
            .iter()
            .any(|element| hides_closure(element, None)),
        Type::Array(array) => hides_closure(&array.elem, None),
        _ => false,
    }
}

/// Whether the name of the return type, or of a returned future's output, ends in `Result`.
pub(super) fn names_a_result(output: &ReturnType) -> bool {
    fn check(ty: &Type) -> bool {
        let future = argument_of(ty, "Pin").or(argument_of(ty, "Box"));
        if let Some(inner) = future {
            return check(inner);
        }
        if let Some(bounds) = bounds_of(bare(ty)) {
            return future_output(bounds).is_some_and(|output| check(&output));
        }
        last_segment(ty).is_some_and(|last| match arguments(last).last() {
            Some(GenericArgument::Type(output)) if is_pinned_future(ty) => check(output),
            _ => last.ident.to_string().ends_with("Result"),
        })
    }
    matches!(output, ReturnType::Type(_, ty) if check(ty))
}

fn tail(body: &Block) -> Option<&Expr> {
    match body.stmts.last()? {
        Stmt::Expr(expr, None) => Some(expr),
        _ => None,
    }
}

/// The `future` of `Box::pin(future)`, or of `async { .. }.boxed()`.
fn pinned(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Call(call) if call.args.len() == 1 && call.attrs.is_empty() => {
            let Expr::Path(function) = &*call.func else {
                return None;
            };
            let mut names = function.path.segments.iter().rev();
            let mut next_is = |name| {
                names
                    .next()
                    .is_some_and(|s| s.ident == name && s.arguments.is_none())
            };
            (next_is("pin") && next_is("Box")).then(|| &call.args[0])
        }
        Expr::MethodCall(call) if call.args.is_empty() && call.attrs.is_empty() => {
            let boxes = call.method == "boxed" || call.method == "boxed_local";
            (boxes && matches!(*call.receiver, Expr::Async(_))).then_some(&*call.receiver)
        }
        _ => None,
    }
}

/// If the body ends by boxing a future, makes it end with the bare future instead, and returns the
/// same boxing applied to `replacement`.
pub(super) fn unbox_tail(body: &mut Block, replacement: &TokenStream) -> Option<TokenStream> {
    let boxing = tail(body)?;
    let future = pinned(boxing)?.clone();
    let boxed = match boxing {
        Expr::Call(syn::ExprCall { func, .. }) => quote!(#func(#replacement)),
        Expr::MethodCall(syn::ExprMethodCall { method, .. }) => {
            quote!(#replacement.#method())
        }
        _ => return None,
    };
    *body.stmts.last_mut()? = Stmt::Expr(future, None);
    Some(boxed)
}
