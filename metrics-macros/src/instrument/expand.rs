//! Puts the body of a measured function together.
//!
//! ```text
//! let mut call = Call::new();          // records a panic or a cancellation when dropped
//! call.start(false, SITE.find(labels));
//! let value = 'body: { ... };          // or a closure, or an `async` block
//! call.finish_call(value is Err);
//! value
//! ```

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Lifetime, ReturnType, parse_quote};

use super::code::{self, Code, local};
use super::flow::{self, Exits, Flow};
use super::function::Function;
use super::options::Options;
use super::shape::{self, Boxing, Shape};
use super::{Mode, boxes, parameters, unfold};
use crate::names;

/// `written` are the function's own tokens, unless it has changed since it was parsed.
pub(super) fn function(
    mut function: Function,
    options: &Options,
    mode: Mode,
    written: Option<&TokenStream>,
) -> syn::Result<TokenStream> {
    let unmeasured = |function: &Function, checks: Option<TokenStream>| match (checks, written) {
        (None, Some(written)) => written.clone(),
        (checks, _) => function.with_prologue(checks.unwrap_or_default()),
    };
    if options.skips() {
        return Ok(unmeasured(&function, None));
    }
    let shape = Shape::of(&function, options.future.as_ref())?;
    if let (Shape::Never | Shape::Closure, Some(key)) = (&shape, options.needs_result()) {
        let message =
            format!("this function returns nothing that can be inspected; remove `{key}`");
        return Err(syn::Error::new(key.span(), message));
    }
    let code = Code::new(options);
    let result = named_result(&function, &shape, &code);
    let checks_all = result.is_some() || options.needs_result().is_none();
    let unmeasured = unmeasured(&function, code.check_only(result));
    if mode == Mode::Off {
        return Ok(unmeasured);
    }
    let unfolded = unfold::function(&function, &shape, &code);
    let folded = || {
        Expansion {
            flow: Flow::of_block(&mut function.body),
            function,
            returns: local("__returns"),
            code,
            shape,
        }
        .expand()
    };
    // Unless all options are checked, a function that only they use would look like dead code.
    let (compiled, read) = match (unfolded, checks_all) {
        (Some(unfolded), true) => (unfolded, unmeasured),
        (Some(unfolded), false) => (unfolded, folded()),
        (None, true) => (folded(), unmeasured),
        (None, false) => return Ok(folded()),
    };
    // Neither tool builds a program, and both should speak of the function that its author wrote.
    // A `cfg` on the one that stays would cost it its doctests, and earn it a badge on docs.rs.
    Ok(quote! {
        #[cfg_attr(any(doc, clippy), cfg(false))]
        #compiled
        #[cfg_attr(not(any(doc, clippy)), cfg(false))]
        #read
    })
}

/// Whether measuring would hide from another attribute macro what it looks for: a parameter's
/// pattern, the future that the body ends in, or the word `async`.
pub(super) fn obscures(function: &mut Function, options: &Options) -> bool {
    let shape = Shape::of(function, options.future.as_ref());
    matches!(shape, Ok(Shape::Future(..) | Shape::Boxed(_)))
        || parameters::renames_any(&function.sig) && Flow::of_block(&mut function.body).hidden
        || function.sig.asyncness.is_some() && function.macros().all(|name| name == "instrument")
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
    let unit = Box::new(parse_quote!(()));
    let ty = match (shape, &function.sig.output) {
        (Shape::Future(ty, _), _) | (_, ReturnType::Type(_, ty)) => ty,
        (_, ReturnType::Default) => &unit,
    };
    (!shape::is_open(ty)).then(|| match shape {
        Shape::Boxed(_) | Shape::Named => {
            quote!(#private::Returns::<#ty>::new().by_type().__result())
        }
        _ => quote!(#private::any::<#ty>()),
    })
}

struct Expansion<'a> {
    function: Function,
    flow: Flow,
    code: Code<'a>,
    shape: Shape,
    /// Holds the type of the body.
    returns: Ident,
}

impl Expansion<'_> {
    fn expand(mut self) -> TokenStream {
        if let Some(function) = self.in_own_boxes() {
            return function;
        }
        let Code { call, value, .. } = &self.code;
        let (value, check) = (value.clone(), self.check_for_future());
        let (body_type, end) = match &self.shape {
            Shape::Never | Shape::Closure => return self.in_return_position(),
            Shape::Value => {
                let finish = self.code.finish(&quote!(&#value));
                let result = code::relocated(&quote!(#value), code::at(&self.function.tail()));
                (self.declared_type(), quote!(#finish #check #result))
            }
            Shape::Future(_, boxing) => (self.inferred_type(), self.measured(boxing.as_ref())),
            Shape::Boxed(Some(option)) => (self.declared_type(), self.boxed_as_told(*option)),
            Shape::Boxed(None) | Shape::Named => {
                let (returns, finisher) = (&self.returns, self.code.finisher());
                let end = quote!(#returns.by_type().__end(#value, #call, #finisher));
                (self.declared_type(), quote!(#check #end))
            }
        };
        let (prologue, body) = if self.nests() {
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

    /// Whether the body moves into a closure or a block, so that a hidden exit shows its value.
    fn nests(&self) -> bool {
        let Self { function, code, .. } = self;
        let needs_value = code.options.needs_result().is_some()
            || matches!(&function.sig.output, ReturnType::Type(_, ty) if !shape::is_plain_data(ty));
        // A closure would lose a `#[track_caller]` that only the trait declares.
        let stays = function.tracks_caller() || function.may_inherit_caller() && !needs_value;
        self.flow.hidden && !stays
    }

    /// Whether the function returns a future that is measured, as an expression.
    fn is_future(&self) -> TokenStream {
        let returns = &self.returns;
        match self.shape {
            Shape::Value | Shape::Never | Shape::Closure => quote!(false),
            Shape::Future(..) | Shape::Boxed(Some(_)) => quote!(true),
            Shape::Boxed(None) | Shape::Named => quote!(#returns.by_type().__is_future()),
        }
    }

    fn start(&self, is_future: impl ToTokens) -> TokenStream {
        self.code
            .start(names::description(&self.function.attrs), is_future)
    }

    fn declared_type(&self) -> TokenStream {
        result_type(&Shape::Value, &self.code)
    }

    fn inferred_type(&self) -> TokenStream {
        let private = &self.code.private;
        quote!(#private::Returns::new())
    }

    /// The future that the body gave, now in charge of the call.
    fn measured(&self, boxing: Option<&Boxing>) -> TokenStream {
        let Code {
            private,
            call,
            value,
            ..
        } = &self.code;
        let (output, finisher) = (result_type(&self.shape, &self.code), self.code.finisher());
        let measured = quote!(#private::measure(#value, #call, #output, #finisher));
        match boxing {
            None => measured,
            Some(Boxing::Pinned) => quote!(#private::Box::pin(#measured)),
            Some(Boxing::Unpinned) => quote!(#private::Box::new(#measured)),
        }
    }

    /// A wrong type is reported at the `option`.
    fn boxed_as_told(&self, option: Span) -> TokenStream {
        let Code { call, value, .. } = &self.code;
        let span = Span::call_site().located_at(option);
        let arguments = code::relocated(&quote!(#value, #call), span);
        let (private, finisher) = (self.code.private_at(span), self.code.finisher());
        quote_spanned!(span=> #private::measure_boxed(#arguments, #finisher))
    }

    /// Warns of a returned future that is not measured.
    fn check_for_future(&self) -> Option<TokenStream> {
        let Code {
            private,
            value,
            options,
            ..
        } = &self.code;
        let sig = &self.function.sig;
        let (name, as_written) = (sig.ident.to_string(), shape::names_a_future(sig));
        let may_be_one = as_written || matches!(self.shape, Shape::Named);
        let is_measured = self.is_future();
        (may_be_one && options.future.is_none()).then(|| {
            quote!(if !#is_measured {
                static __UNMEASURED: #private::Unmeasured = #private::Unmeasured::new(#name);
                __UNMEASURED.warn_if_future(&#value, #as_written);
            })
        })
    }

    /// The function with its futures measured before they are boxed, if it boxes one at every exit.
    fn in_own_boxes(&mut self) -> Option<TokenStream> {
        if self.flow.hidden || !matches!(self.shape, Shape::Boxed(_)) {
            return None;
        }
        let Code { private, call, .. } = &self.code;
        let (returns, finisher) = (&self.returns, self.code.finisher());
        let measure =
            |future: &Expr| quote!(#private::measure(#future, #call, #returns, #finisher));
        let mut body = self.function.body.clone();
        if !boxes::measure_inside(&mut body, &measure) {
            return None;
        }
        self.function.body = body;
        let (declare_call, start) = (self.code.declare_call(), self.start(true));
        let output = result_type(&self.shape, &self.code);
        let prologue = quote!(#declare_call let #returns = #output; #start);
        Some(self.function.with_prologue(prologue))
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
        let (call, returns) = (&self.code.call, &self.returns);
        let mut prologue = self.start(self.is_future());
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
        parameters::excuse_assignments(&mut self.function);
        let parameters = parameters::move_in(&mut self.function.sig, &body);
        let start = self.start(self.is_future());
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
    fn in_return_position(mut self) -> TokenStream {
        let declare_call = self.code.declare_call();
        if matches!(self.shape, Shape::Never)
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
        let (Code { call, private, .. }, start) = (&self.code, self.start(false));
        let unseen = matches!(self.shape, Shape::Closure)
            .then(|| quote!(#call.exit.unseen(#private::Outcome::Ok);));
        self.function
            .with_prologue(quote!(#declare_call #start #unseen))
    }
}
