//! What a function returns, as far as its syntax tells.

use proc_macro2::Span;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, GenericArgument, Ident, PathArguments, PathSegment, Stmt, Token, Type,
    TypeParamBound, parse_quote,
};

use super::code::ResultType;
use super::function::Function;
use super::options::Options;
use super::strategy::boxed_future;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

#[derive(Clone)]
pub(super) enum Shape {
    /// A value that ends the call.
    Value,
    /// `!`
    Never,
    /// A closure behind `impl Trait`. The compiler infers its signature only while it stands in
    /// return position, so it has to stay there.
    Closure,
    /// `impl Future`, with its output and the function of `Box` that made any box around it.
    Future(Box<Type>, Option<Ident>),
    /// A boxed `dyn Future`, by its looks.
    Boxed,
    /// A boxed `dyn Future`, because this option says so.
    Declared(Ident),
    /// A name that may be an alias of a boxed future. The compiler decides.
    Named,
    /// A stream, because this option says so.
    Stream(Ident),
}

impl Shape {
    pub(super) fn of(function: &Function, options: &Options) -> Self {
        let ty = function.returned();
        let may_be_future =
            !function.is_async() && options.future.0.as_ref().is_none_or(|(_, on)| *on);
        let recognised = ty
            .filter(|_| may_be_future)
            .and_then(|ty| Self::of_future(ty, &function.body));
        let declared = options.future.on().cloned().map(Self::Declared);
        let stream = options.stream.on().cloned().map(Self::Stream);
        stream
            .or(recognised)
            .or(declared)
            .unwrap_or_else(|| match ty {
                Some(Type::Never(_)) => Self::Never,
                Some(ty) if hides_closure(ty, tail(&function.body)) => Self::Closure,
                Some(ty) if may_be_future && may_be_an_alias(ty) => Self::Named,
                _ => Self::Value,
            })
    }

    /// Whether the work happens in what the function returns.
    pub(super) fn is_lazy(&self) -> bool {
        !matches!(
            self,
            Self::Value | Self::Never | Self::Closure | Self::Named
        )
    }

    /// The type that ends the call, or a boxed future of it.
    pub(super) fn result<'a>(&'a self, function: &'a Function) -> Option<&'a Type> {
        match self {
            Self::Future(output, _) => Some(bare(output)),
            _ => function.returned(),
        }
    }

    pub(super) fn result_type(&self, function: &Function) -> ResultType {
        match (self, self.result(function)) {
            (Self::Stream(_), _) => ResultType::Inferred,
            (Self::Value, ty) if ty.is_none_or(is_plain_data) => ResultType::NotAResult,
            (Self::Value | Self::Future(..), Some(Type::Path(_))) => ResultType::Written,
            (_, Some(ty)) if !is_open(ty) && !matches!(ty, Type::Never(_)) => ResultType::Written,
            _ => ResultType::Inferred,
        }
    }

    fn of_future(ty: &Type, body: &Block) -> Option<Self> {
        let pinned = argument_of(ty, "Pin").and_then(|pointer| argument_of(pointer, "Box"));
        let (content, boxing) = match (pinned, argument_of(ty, "Box")) {
            (Some(content), _) => (content, Some("pin")),
            (_, Some(content)) if is_unpin(content) => (content, Some("new")),
            _ => (ty, None),
        };
        if let Type::ImplTrait(opaque) = content {
            let output = future_output(&opaque.bounds)?;
            let boxing = boxing.map(|name| Ident::new(name, Span::call_site()));
            return Some(Self::Future(Box::new(output), boxing));
        }
        let is_dynamic = bounds_of(content).is_some_and(|bounds| future_output(bounds).is_some());
        if is_pinned_future(ty) || is_dynamic {
            return Some(Self::Boxed);
        }
        // An `async` block has no name, so an alias for a box of one must be a boxed future.
        let is_alias = last_segment(ty).is_some_and(|last| last.ident != "Pin");
        (is_alias && pins_async(body)).then_some(Self::Boxed)
    }
}

pub(super) fn bare(ty: &Type) -> &Type {
    match ty {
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

fn is_unpin(ty: &Type) -> bool {
    bounds_of(ty).is_some_and(|bounds| traits(bounds).any(|name| name.ident == "Unpin"))
}

fn traits(bounds: &Bounds) -> impl Iterator<Item = &PathSegment> {
    bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    })
}

/// The output, if these are the bounds of a future and the measuring future can meet them all.
fn future_output(bounds: &Bounds) -> Option<Type> {
    const KEPT: &str = "Future Unpin UnwindSafe RefUnwindSafe Sized Clone Debug";
    let future = traits(bounds).find(|name| name.ident == "Future")?;
    // Aliases for `Send` and `Sync`, such as `MaybeSend`, are common in portable code.
    let kept = |name: &PathSegment| {
        let name = name.ident.to_string();
        KEPT.split(' ').any(|kept| kept == name) || name.ends_with("Send") || name.ends_with("Sync")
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
pub(super) struct InferUnnameable;

impl VisitMut for InferUnnameable {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) | Type::Never(_) => *ty = parse_quote!(_),
            Type::Paren(_) if matches!(bare(ty), Type::ImplTrait(_)) => *ty = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Whether a part of this type is one that a body cannot name.
pub(super) fn is_open(ty: &Type) -> bool {
    struct Search(bool);

    impl VisitMut for Search {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            self.0 |= matches!(ty, Type::ImplTrait(_) | Type::Infer(_) | Type::Macro(_));
            visit_mut::visit_type_mut(self, ty);
        }
    }

    let mut search = Search(false);
    search.visit_type_mut(&mut ty.clone());
    search.0
}

fn is_pinned_future(ty: &Type) -> bool {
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
pub(super) fn names_a_result(ty: &Type) -> bool {
    let ty = unboxed(ty);
    if let Some(bounds) = bounds_of(ty) {
        return future_output(bounds).is_some_and(|output| names_a_result(&output));
    }
    last_segment(ty).is_some_and(|last| match arguments(last).last() {
        Some(GenericArgument::Type(output)) if is_pinned_future(ty) => names_a_result(output),
        _ => last.ident.to_string().ends_with("Result"),
    })
}

fn tail(body: &Block) -> Option<&Expr> {
    match body.stmts.last()? {
        Stmt::Expr(expr, None) => Some(expr),
        _ => None,
    }
}

/// Whether the body ends in `Box::pin(async { .. })` or `async { .. }.boxed()`.
fn pins_async(body: &Block) -> bool {
    tail(body)
        .cloned()
        .is_some_and(|mut tail| matches!(boxed_future(&mut tail), Some(Expr::Async(_))))
}

/// Whether the return type of a plain `fn` says that it is a future or a stream.
pub(super) fn looks_lazy(function: &Function) -> bool {
    let is_future = |name: &PathSegment| name.ident.to_string().ends_with("Future");
    // Of types, a `TcpStream` shows that the name says nothing.
    let is_stream = |name: &PathSegment| {
        ["Stream", "TryStream", "FusedStream"]
            .iter()
            .any(|each| name.ident == each)
    };
    let returned = function.returned().filter(|_| !function.is_async());
    returned.is_some_and(|ty| match bounds_of(unboxed(ty)) {
        Some(bounds) => traits(bounds).any(|name| is_future(name) || is_stream(name)),
        None => last_segment(ty).is_some_and(is_future),
    })
}

/// The type without any `Pin` and `Box` around it.
fn unboxed(ty: &Type) -> &Type {
    let inner = argument_of(ty, "Pin").or(argument_of(ty, "Box"));
    inner.map_or(bare(ty), unboxed)
}

/// If the type is open, the compiler would not know it in time.
fn may_be_an_alias(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|last| last.ident != "Result" && last.ident != "Self")
        && !is_plain_data(ty)
        && !is_open(ty)
}

/// Whether a value of this type is neither a `Result` nor a future.
fn is_plain_data(ty: &Type) -> bool {
    const PLAIN: &str = "Option String Vec bool char f32 f64 i8 i16 i32 i64 i128 isize \
        u8 u16 u32 u64 u128 usize";
    match bare(ty) {
        Type::Array(_) | Type::Ptr(_) | Type::Reference(_) | Type::Tuple(_) => true,
        _ => last_segment(ty).is_some_and(|last| PLAIN.split(' ').any(|name| last.ident == name)),
    }
}
