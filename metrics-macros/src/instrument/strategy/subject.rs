//! The function that a strategy wraps, and the code before and after its body.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Type, parse_quote};

use crate::instrument::code::{CALL, Code, RETURNS, VALUE, at, relocated, some_field};
use crate::instrument::flow::{self, Exits, Flow};
use crate::instrument::function::Function;
use crate::instrument::options::{Kind, Options};
use crate::instrument::shape::{self, Shape};
use crate::names;

#[derive(Clone)]
pub(crate) struct Subject<'a> {
    pub(super) function: Function,
    pub(super) shape: Shape,
    pub(super) flow: Flow,
    pub(super) code: Code<'a>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(mut function: Function, shape: Shape, options: &'a Options) -> Self {
        let mut code = Code::new(options, shape.result_type(&function));
        // A counted call is so short that it pays to inline it.
        code.is_outlined = matches!(shape, Shape::Value)
            && !function.is_async()
            && options.kind != Kind::Counted
            && options.keys().is_empty()
            && options.keep.is_empty();
        let help = names::description(&function.attrs).filter(|_| options.help.is_none());
        code.details
            .extend(help.map(|help| some_field("help", help)));
        if function.macros().next().is_some() {
            let name = function.sig.ident.unraw().to_string();
            code.details.extend(some_field("written_as", name));
        }
        Self {
            flow: Flow::of_block(&mut function.body),
            function,
            shape,
            code,
        }
    }

    /// The function as written, but for a dead branch in which the compiler checks the options.
    /// Also gives whether that has them all, which takes a result whose type can be named.
    pub(crate) fn unmeasured(&self) -> (TokenStream, bool) {
        let (private, needs_result) = (&self.code.private, self.code.options.needs_result());
        let result = needs_result.and_then(|_| {
            let unit: Type = parse_quote!(());
            let ty = self.shape.result(&self.function).unwrap_or(&unit);
            match self.shape {
                _ if shape::is_open(ty) => None,
                Shape::Stream(_) => None,
                Shape::Boxed | Shape::Declared(_) | Shape::Named => {
                    Some(quote!(#private::Returns::<#ty>::new().by_type().__result()))
                }
                _ => Some(quote!(#private::any::<#ty>())),
            }
        });
        let is_complete = result.is_some() || needs_result.is_none();
        match self.code.check_only(result) {
            Some(checks) => (self.function.with_prologue(checks), is_complete),
            None => (self.function.as_written(), is_complete),
        }
    }

    pub(super) fn redirect(&mut self, exits: Exits) {
        if self.flow.leaves || self.flow.awaits {
            flow::redirect(self.function.rewrite(), &self.code, exits);
        }
    }

    /// Whether the function returns a future or stream that is measured, as an expression.
    fn is_lazy(&self) -> TokenStream {
        match (&self.shape, self.shape.is_lazy()) {
            (Shape::Boxed | Shape::Named, _) => quote!(#RETURNS.by_type().__is_future()),
            (_, is_lazy) => quote!(#is_lazy),
        }
    }

    pub(super) fn start(&self) -> TokenStream {
        self.code.start(self.is_lazy())
    }

    /// The body, with the type that is expected of it. The idle branch keeps the code after a body
    /// that always diverges from being reported as unreachable.
    pub(super) fn typed_body(&self) -> TokenStream {
        let body = self.function.block();
        quote!(if false { #RETURNS.value() } else #body)
    }

    /// A `return` that never runs has the compiler fill in a type that a body may not name.
    pub(super) fn declare_type(&self) -> TokenStream {
        let private = &self.code.private;
        let is_wrapped = matches!(self.shape, Shape::Future(..) | Shape::Stream(_))
            && self.function.returned().is_some_and(shape::is_open);
        let declared = (!is_wrapped).then(|| quote!(if false { return #RETURNS.value(); }));
        quote!(let #RETURNS = #private::Returns::new(); #declared)
    }

    /// The return type, if a body can name it. One with a lifetime would be blamed for the body's
    /// borrowing errors.
    pub(super) fn closed_type(&self) -> Option<TokenStream> {
        match self.function.returned() {
            Some(ty) => {
                Some(quote!(#ty)).filter(|it| !shape::is_open(ty) && !it.to_string().contains('\''))
            }
            None => Some(quote!(())),
        }
    }

    /// The function, in which `statements` start the call and give `VALUE`. That ends the call,
    /// or takes it over.
    pub(super) fn around(&self, statements: TokenStream) -> TokenStream {
        let (call, warning, end) = (self.code.declare_call(), self.warning(), self.end());
        (self.function).with_statements(quote!(#call #statements #warning #end))
    }

    fn end(&self) -> TokenStream {
        let (code, private) = (&self.code, &self.code.private);
        match &self.shape {
            Shape::Future(output, boxing) => {
                let future = code.measure(VALUE, quote!(#private::Returns::<#output>::new()));
                (boxing.iter()).fold(future, |future, new| quote!(#private::Box::#new(#future)))
            }
            Shape::Stream(option) => {
                match (code.measure_stream(VALUE, option), self.function.returned()) {
                    (stream, Some(Type::ImplTrait(_))) => stream,
                    (stream, _) => quote_spanned!(at(option)=> #private::Box::pin(#stream)),
                }
            }
            Shape::Declared(option) => {
                let arguments = relocated(&quote!(#VALUE, #CALL), at(option));
                let (private, finisher) = (code.private_at(at(option)), code.finisher());
                quote_spanned!(at(option)=> #private::measure_boxed(#arguments, #finisher))
            }
            Shape::Boxed | Shape::Named => {
                let finisher = code.finisher();
                quote!(#RETURNS.by_type().__end(#VALUE, #CALL, #finisher))
            }
            Shape::Value | Shape::Never | Shape::Closure => {
                let finish = code.finish(&quote!(&#VALUE));
                let result = relocated(&quote!(#VALUE), at(&self.function.tail()));
                quote!(#finish #result)
            }
        }
    }

    /// Warns of a returned future or stream that is not measured.
    fn warning(&self) -> Option<TokenStream> {
        let (private, options) = (&self.code.private, self.code.options);
        let as_written = shape::looks_lazy(&self.function);
        let may_be_missed = match self.shape {
            Shape::Named => true,
            Shape::Value | Shape::Boxed => as_written,
            _ => false,
        };
        (may_be_missed && options.future.0.is_none() && options.stream.0.is_none()).then(|| {
            let (name, is_measured) = (self.function.sig.ident.to_string(), self.is_lazy());
            quote!(if !#is_measured {
                static __UNMEASURED: #private::Unmeasured = #private::Unmeasured::new(#name);
                __UNMEASURED.warn_if_lazy(&#VALUE, #as_written);
            })
        })
    }
}
