//! Puts the body of a measured function together.
//!
//! ```text
//! let mut call = Call::new();          // records a panic or a cancellation when dropped
//! call.start(SITE.find(labels));
//! let value = 'body: { ... };          // or a closure, or an `async` block
//! call.finish(value is Err);
//! value
//! ```

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Lifetime, ReturnType};

use super::code::{self, Code, local};
use super::flow::{self, Exits, Flow};
use super::function::Function;
use super::options::Options;
use super::shape::{self, Boxing, Shape};
use super::{Mode, boxes, outlives, parameters};
use crate::names;

/// Gives `None` for a function that stays as written, unless it has `changed` since it was parsed.
pub(super) fn function(
    mut function: Function,
    options: &Options,
    mode: Mode,
    changed: bool,
) -> syn::Result<Option<TokenStream>> {
    let unmeasured = |function: &Function, checks: Option<TokenStream>| {
        Ok((changed || checks.is_some())
            .then(|| function.with_prologue(checks.unwrap_or_default())))
    };
    if options.skips() {
        return unmeasured(&function, None);
    }
    let shape = Shape::of(&function, options.future.as_ref())?;
    if let (Shape::Never | Shape::Closure, Some(key)) = (&shape, options.needs_result()) {
        let message =
            format!("this function returns nothing that can be inspected; remove `{key}`");
        return Err(syn::Error::new(key.span(), message));
    }
    let code = Code::new(options);
    if mode == Mode::Off {
        let result = named_result(&function, &shape, &code);
        return unmeasured(&function, code.check_only(result));
    }
    let flow = Flow::of_block(&mut function.body);
    let future = matches!(shape, Shape::Future(..) | Shape::Boxed(_));
    let start = code.start(names::description(&function.attrs), future);
    let expansion = Expansion {
        function,
        flow,
        start,
        returns: local("__returns"),
        code,
    };
    Ok(Some(expansion.expand(&shape)))
}

/// Whether measuring would hide from another attribute macro what it looks for: a parameter's
/// pattern, or the future that the body ends in.
pub(super) fn obscures(function: &mut Function, options: &Options) -> bool {
    let shape = Shape::of(function, options.future.as_ref());
    matches!(shape, Ok(Shape::Future(..) | Shape::Boxed(_)))
        || parameters::renames_any(&function.sig) && Flow::of_block(&mut function.body).hidden
}

/// A `Returns<T>` for the `T` that ends the call. A `return` that never runs lets the compiler fill
/// in the function's return type, which may be one that cannot be written in a body.
fn result_type(shape: &Shape, code: &Code) -> TokenStream {
    let (private, returns) = (&code.private, local("__returns"));
    let returned = match shape {
        Shape::Future(output, _) => return quote!(#private::Returns::<#output>::new()),
        Shape::Boxed(_) => quote!(future()),
        _ => quote!(value()),
    };
    quote!({
        let #returns = #private::Returns::new();
        if false { return #returns.#returned; }
        #returns
    })
}

/// An expression of the type that ends the call, if the signature gives all of it.
fn named_result(function: &Function, shape: &Shape, code: &Code) -> Option<TokenStream> {
    let private = &code.private;
    let ty = match (shape, &function.sig.output) {
        (Shape::Future(output, _), _) => output.to_token_stream(),
        (_, ReturnType::Type(_, ty)) => ty.to_token_stream(),
        (_, ReturnType::Default) => quote!(()),
    };
    let is_open = ["impl", "_"]
        .iter()
        .any(|hole| flow::mentions(ty.clone(), hole));
    (!is_open).then(|| match shape {
        Shape::Boxed(_) => quote!(#private::any::<<#ty as ::core::future::Future>::Output>()),
        _ => quote!(#private::any::<#ty>()),
    })
}

struct Expansion<'a> {
    function: Function,
    flow: Flow,
    code: Code<'a>,
    start: TokenStream,
    /// Holds the type of the body.
    returns: Ident,
}

impl Expansion<'_> {
    fn expand(mut self, shape: &Shape) -> TokenStream {
        let value = self.code.value.clone();
        let (body_type, end) = match shape {
            Shape::Never | Shape::Closure => return self.in_return_position(shape),
            Shape::Value => {
                let (finish, check) = (self.code.finish(&quote!(&#value)), self.check_for_future());
                (self.declared_type(), quote!(#finish #check #value))
            }
            Shape::Future(_, None) => (self.inferred_type(), self.measured(shape)),
            Shape::Future(_, Some(boxing)) => {
                let measured = self.measured(shape);
                (self.inferred_type(), self.boxed_again(boxing, &measured))
            }
            Shape::Boxed(boxing) => {
                if let Some(function) = self.in_own_boxes(shape) {
                    return function;
                }
                let measured = self.measured(shape);
                (self.declared_type(), self.boxed_again(boxing, &measured))
            }
        };
        let (prologue, body) = if self.flow.hidden && !self.function.tracks_caller() {
            (quote!(), self.nested())
        } else {
            self.in_place()
        };
        let (declare_call, returns) = (self.code.declare_call(), &self.returns);
        self.function.with_statements(quote! {
            #declare_call
            let #returns = #body_type;
            #prologue
            let #value = #body;
            #end
        })
    }

    fn declared_type(&self) -> TokenStream {
        result_type(&Shape::Value, &self.code)
    }

    fn inferred_type(&self) -> TokenStream {
        let private = &self.code.private;
        quote!(#private::Returns::new())
    }

    /// The future that the body gave, now in charge of the call.
    fn measured(&self, shape: &Shape) -> TokenStream {
        let Code {
            private,
            call,
            value,
            ..
        } = &self.code;
        let (output, finisher) = (result_type(shape, &self.code), self.code.finisher());
        quote!(#private::measure(#value, #call, #output, #finisher))
    }

    /// The static that warns of a returned future that is not measured.
    fn unmeasured(&self) -> TokenStream {
        let (private, name) = (&self.code.private, self.function.sig.ident.to_string());
        quote!({
            static __UNMEASURED: #private::Unmeasured = #private::Unmeasured::new(#name);
            &__UNMEASURED
        })
    }

    fn check_for_future(&self) -> Option<TokenStream> {
        let Code {
            private,
            value,
            options,
            ..
        } = &self.code;
        let as_written = shape::names_a_future(&self.function.sig)?;
        let unmeasured = self.unmeasured();
        options
            .future
            .is_none()
            .then(|| quote!(#private::Unmeasured::check(#unmeasured, &#value, #as_written);))
    }

    /// The function with its futures measured before they are boxed, unless that would miss one
    /// that a second box can safely catch.
    fn in_own_boxes(&mut self, shape: &Shape) -> Option<TokenStream> {
        let Code {
            private,
            call,
            options,
            ..
        } = &self.code;
        let (sig, returns, finisher) = (&self.function.sig, &self.returns, self.code.finisher());
        let in_doubt = outlives::is_in_doubt(sig, options.in_bounded_block);
        let insists = options.future.is_some() && !options.inherited_future;
        let rewrite = |call: TokenStream| {
            let mut body = self.function.body.clone();
            let measure =
                |future: &Expr| quote!(#private::measure(#future, #call, #returns, #finisher));
            (boxes::measure_inside(&mut body, in_doubt, &measure), body)
        };
        let (body, handover) = match rewrite(quote!(#call)) {
            (true, body) if !self.flow.hidden => (body, None),
            _ if in_doubt && !insists => {
                let unmeasured = self.unmeasured();
                let handover = quote!(let mut #call = #private::Handover::new(#call, #unmeasured););
                (rewrite(quote!(#call.take())).1, Some(handover))
            }
            _ => return None,
        };
        self.function.body = body;
        let (declare_call, start) = (self.code.declare_call(), &self.start);
        let output = result_type(shape, &self.code);
        let prologue = quote!(#declare_call let #returns = #output; #start #handover);
        Some(self.function.with_prologue(prologue))
    }

    fn boxed_again(&self, boxing: &Boxing, measured: &TokenStream) -> TokenStream {
        let Code {
            private,
            call,
            value,
            ..
        } = &self.code;
        match *boxing {
            Boxing::Pinned => quote!(#private::Box::pin(#measured)),
            Boxing::Unpinned => quote!(#private::Box::new(#measured)),
            // Through one trait, so that a wrong type gives one error.
            Boxing::Alias(option) => {
                let span = Span::call_site().located_at(option);
                let arguments = code::relocated(&quote!(#value, #call), span);
                let (private, finisher) = (self.code.private_at(span), self.code.finisher());
                quote_spanned!(span=> #private::BoxedFuture::measured(#arguments, #finisher))
            }
        }
    }

    /// The body, with the type that is expected of it. The idle branch keeps the code after a body
    /// that always diverges from being reported as unreachable.
    fn typed_body(&self) -> TokenStream {
        let (returns, body) = (&self.returns, &self.function.body);
        quote!(if false { #returns.value() } else #body)
    }

    fn in_place(&mut self) -> (TokenStream, TokenStream) {
        let label = Lifetime::new("'__body", Span::mixed_site());
        flow::redirect(&mut self.function.body, &self.code, Exits::Break(&label));
        let Self {
            function,
            start,
            returns,
            code: Code { call, options, .. },
            ..
        } = self;
        let mut prologue = parameters::lend(function, options, start);
        let returns = returns.clone();
        if self.flow.hidden {
            prologue.extend(quote!(#call.exit.unseen(#returns.early_outcome());));
        }
        let body = self.typed_body();
        let body = if self.flow.leaves {
            quote!(#label: { #body })
        } else {
            body
        };
        (prologue, quote!(#returns.of(#body)))
    }

    /// The body in a closure or an `async` block, which catches the exits that macros hide.
    fn nested(&mut self) -> TokenStream {
        let body = self.typed_body();
        let returns = self.returns.clone();
        let inside = self.inside(body);
        if self.function.sig.asyncness.is_some() {
            self.awaited(quote!(if false { return #returns.value(); } #inside))
        } else {
            quote!(#returns.run(move || { #inside }))
        }
    }

    /// Labels may use what the parameters' patterns bind, so the call starts inside as well.
    fn inside(&mut self, body: TokenStream) -> TokenStream {
        let parameters = parameters::move_in(&mut self.function.sig, &body);
        let start = &self.start;
        quote!(#parameters #start #body)
    }

    fn awaited(&self, statements: TokenStream) -> TokenStream {
        let (run, block) = (&self.code.run, quote!(async move { #statements }));
        let future = self.code.watch(block, Span::call_site());
        // A bare `&mut` in the block would cost the function's future its `UnwindSafe`.
        quote!({
            let mut #run = ::core::panic::AssertUnwindSafe(#run);
            #future.await
        })
    }

    /// For a result that cannot pass through a variable: the guard's destructor ends the call.
    fn in_return_position(mut self, shape: &Shape) -> TokenStream {
        let declare_call = self.code.declare_call();
        if matches!(shape, Shape::Never)
            && self.flow.hidden
            && self.function.sig.asyncness.is_some()
        {
            let body = self.function.body.to_token_stream();
            let inside = self.inside(quote!(if false { loop {} } else #body));
            let awaited = self.awaited(inside);
            return self
                .function
                .with_statements(quote!(#declare_call #awaited));
        }
        flow::redirect(&mut self.function.body, &self.code, Exits::Unchanged);
        let Self {
            start,
            code: Code { call, private, .. },
            ..
        } = &self;
        let unseen = matches!(shape, Shape::Closure)
            .then(|| quote!(#call.exit.unseen(#private::Outcome::Ok);));
        self.function
            .with_prologue(quote!(#declare_call #start #unseen))
    }
}
