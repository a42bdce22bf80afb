//! The pieces of generated code that functions and expressions share.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use super::options::Options;
use crate::entries::Label;

/// A variable of generated code, which the user's code cannot see.
#[derive(Clone, Copy)]
pub(super) struct Local(&'static str);

/// The guard that records the call.
pub(super) const CALL: Local = Local("__call");
/// A `Returns<T>`, which holds the type of the body.
pub(super) const RETURNS: Local = Local("__returns");
/// What the body gave.
pub(super) const VALUE: Local = Local("__value");

impl ToTokens for Local {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        Ident::new(self.0, Span::mixed_site()).to_tokens(tokens);
    }
}

/// What is known of the result's type where the code is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ResultType {
    NotAResult,
    /// The compiler knows it there, and can pick a method by it.
    Written,
    /// Picking a method by it would steer its inference.
    Inferred,
}

#[derive(Clone)]
pub(super) struct Code<'a> {
    pub(super) options: &'a Options,
    /// The path of the runtime's internals.
    pub(super) private: TokenStream,
    pub(super) result_type: ResultType,
    /// Fields of `Details`, for what the function says of itself.
    pub(super) details: TokenStream,
    /// Whether the guard is an `Outlined`, which starts where it is declared.
    pub(super) is_outlined: bool,
}

impl<'a> Code<'a> {
    pub(super) fn new(options: &'a Options, result_type: ResultType) -> Self {
        let runtime = options.runtime();
        Self {
            options,
            private: quote!(#runtime::__private),
            result_type,
            details: quote!(),
            is_outlined: false,
        }
    }

    pub(super) fn private_at(&self, span: Span) -> TokenStream {
        relocated(&self.private, span)
    }

    pub(super) fn declare_call(&self) -> TokenStream {
        let private = &self.private;
        if self.is_outlined {
            let (room, site) = (Local("__room"), self.site());
            let uninit = quote!(::core::mem::MaybeUninit::uninit());
            return quote!(let mut #room = #uninit; let mut #CALL = #site.call(&mut #room););
        }
        quote!(let mut #CALL = #private::Call::new();)
    }

    /// Finds the series and starts the call. If the expression `is_lazy` is true, the call starts
    /// only at the first poll of the future or stream that is built next.
    pub(super) fn start(&self, is_lazy: impl ToTokens) -> TokenStream {
        if self.is_outlined {
            return quote!();
        }
        let (private, site, values) = (&self.private, self.site(), self.label_values());
        let values = (!self.options.keys().is_empty()).then(|| quote!([#(#values),*]));
        let mut series = quote!(#site.find(#values));
        if !self.options.keep.is_empty() {
            let kept = self.options.keep.iter().map(|each| {
                let (value, span) = (self.value_of(each), at(&each.expression()));
                let private = self.private_at(span);
                quote_spanned!(span=> #private::kept(&#value))
            });
            series = quote!(#private::keep(#series, [#(#kept),*]));
        }
        let start = quote!(#CALL.start(#is_lazy, #series););
        // A label may call the very function that it labels, as `self.name()` on a block does.
        if (self.options.values_of_call())
            .any(|value| value.display.is_some() || has_call(value.expression()))
        {
            let guard = Local("__guard");
            quote!(if let ::core::option::Option::Some(#guard) = #private::Labelling::enter() { #start })
        } else {
            start
        }
    }

    /// A reference to the static that holds the series.
    fn site(&self) -> TokenStream {
        let (private, keys) = (&self.private, self.options.keys());
        // An alias compiles faster than a const argument.
        let kind = ["Counted", "Timed", "Metered"][self.options.kind as usize];
        let kind = Ident::new(kind, Span::call_site());
        let (site, count) = match keys.len() {
            0 => (quote!(#private::#kind), None),
            count => (quote!(#private::labelled::#kind), Some(quote!(<#count>))),
        };
        let (marker, declaration) = self.declaration(&keys);
        quote!({ #marker static __SITE: #site #count = #site::new(&#declaration); &__SITE })
    }

    fn declaration(&self, keys: &[String]) -> (Option<TokenStream>, TokenStream) {
        let (private, options, mut fields) = (&self.private, self.options, self.details.clone());
        if !keys.is_empty() || !options.labels.is_empty() {
            let constants = options.labels.iter().filter_map(|label| {
                let (key, value) = (label.name(), label.constant()?);
                Some(quote!((#key, #value)))
            });
            fields.extend(quote!(constant_labels: &[#(#constants),*], label_keys: &[#(#keys),*],));
        }
        if !options.keep.is_empty() {
            let keys = options.keep.iter().map(Label::name);
            fields.extend(quote!(keep: &[#(#keys),*],));
        }
        fields.extend(options.help.iter().map(|help| some_field("help", help)));
        fields.extend((options.max_series.iter()).map(|(_, most)| some_field("max_series", most)));
        let expiry = (options.expire_after.iter()).map(|(_, idle)| quote!(|| #idle));
        fields.extend(expiry.map(|idle| some_field("expire_after", idle)));
        fields.extend(options.windows.on().map(|_| quote!(windows: true,)));
        // The name of a type declared here holds the path of the function and its `impl`.
        let marker = options.name.is_none().then(|| quote! { enum __Here {} });
        let base = match &options.name {
            Some(name) => quote!(named(#name)),
            None => quote!(around::<__Here>(::core::module_path!())),
        };
        let details = (!fields.is_empty())
            .then(|| quote!(.with(&#private::Details { #fields ..#private::Details::NONE })));
        (marker, quote!(#private::Declaration::#base #details))
    }

    /// An expression of type `&str` that lives to the end of its statement.
    fn text_of(&self, value: TokenStream, span: Span) -> TokenStream {
        let private = self.private_at(span);
        quote_spanned!(span=> #private::label(&#value).as_str())
    }

    fn label_values(&self) -> Vec<TokenStream> {
        let text = |label| self.text_of(self.value_of(label), at(&label.expression()));
        self.options.labels_of_call().map(text).collect()
    }

    /// An expression whose type is a `Label`.
    fn value_of(&self, label: &Label) -> TokenStream {
        let value = label.expression();
        let (span, private) = (at(&value), self.private_at(at(&value)));
        match label.display {
            Some(_) => quote_spanned!(span=> #private::displayed(&(#value))),
            None => quote_spanned!(span=> (#value)),
        }
    }

    /// Whether the result that `reference` points to is an error.
    pub(super) fn failed(&self, reference: &TokenStream) -> TokenStream {
        let private = &self.private;
        match (&self.options.is_error, self.result_type) {
            (Some((_, function)), _) => {
                let private = self.private_at(at(function));
                quote_spanned!(at(function)=> #private::is_error(#reference, #function))
            }
            (None, ResultType::NotAResult) => quote!(false),
            (None, ResultType::Written) => {
                quote!(#private::type_of(#reference).__is_err(#reference))
            }
            (None, ResultType::Inferred) => quote!(#private::is_err(#reference)),
        }
    }

    fn result_labels(&self, reference: &TokenStream) -> Vec<TokenStream> {
        let text = |(label, apply): (&Label, &str)| {
            let span = at(&label.expression());
            let (private, apply) = (self.private_at(span), Ident::new(apply, span));
            let identity = quote_spanned!(span=> ::core::convert::identity);
            let function = label.value.as_ref().map_or(identity, Expr::to_token_stream);
            let reference = relocated(reference, span);
            let value = quote_spanned!(span=> #private::#apply(#reference, #function));
            let value = match label.display {
                None => value,
                Some(_) if apply == "of_error" => {
                    quote_spanned!(span=> #value.map(#private::displayed))
                }
                Some(_) => quote_spanned!(span=> #private::displayed(#value)),
            };
            self.text_of(value, span)
        };
        let of_error = self
            .options
            .error_labels
            .iter()
            .map(|each| (each, "of_error"));
        let of_result = self
            .options
            .result_labels
            .iter()
            .map(|each| (each, "of_result"));
        of_error.chain(of_result).map(text).collect()
    }

    /// Ends the call, whose result `reference` points to.
    pub(super) fn finish(&self, reference: &TokenStream) -> TokenStream {
        match (self.failed(reference), self.result_labels(reference)) {
            (failed, labels) if labels.is_empty() => quote!(#CALL.finish_call(#failed);),
            (failed, labels) => quote!(#CALL.finish_as(#failed, [#(#labels),*]);),
        }
    }

    /// A closure that ends the call when it is given the result.
    pub(super) fn finisher(&self) -> TokenStream {
        let finish = self.finish(&quote!(#VALUE));
        quote!(|#CALL, #VALUE| { #finish })
    }

    /// Ends the call on the way out with `result`, which is not of the type that the options are for.
    pub(super) fn finish_early(&self, result: &Expr) -> TokenStream {
        let private = &self.private;
        let finish = quote!(|#CALL, #VALUE| #CALL.finish_call(#private::is_err(#VALUE)));
        quote!(#private::settle((#result,), &mut #CALL, #finish))
    }

    /// `future`, now in charge of the call. `output` is a `Returns<T>` for its output.
    pub(super) fn measure(&self, future: impl ToTokens, output: impl ToTokens) -> TokenStream {
        let (private, finisher) = (&self.private, self.finisher());
        quote!(#private::measure(#future, #CALL, #output, #finisher))
    }

    /// `stream`, now in charge of the call. A wrong type is reported at the `option`.
    pub(super) fn measure_stream(&self, stream: impl ToTokens, option: &Ident) -> TokenStream {
        let (private, failed) = (self.private_at(at(option)), self.failed(&quote!(#VALUE)));
        quote_spanned!(at(option)=> #private::measure_stream(#stream, #CALL, |#VALUE| #failed))
    }

    /// A future like `future` that tells the call whether it is suspended.
    pub(super) fn watch(&self, future: TokenStream, span: Span) -> TokenStream {
        let private = self.private_at(span);
        quote_spanned!(at(&span)=> #private::watch((#future,), &mut #CALL))
    }

    /// A statement that never runs, in which the compiler checks the options' expressions.
    /// `result` is an expression of the result's type, if that type can be named.
    pub(super) fn check_only(&self, result: Option<TokenStream>) -> Option<TokenStream> {
        let values = self.label_values();
        let kept = self
            .options
            .keep
            .iter()
            .map(|each| self.text_of(self.value_of(each), at(&each.expression())));
        let idle = self.options.expire_after.iter().map(|(_, idle)| idle);
        let mut checks = quote!(#(let _ = #values;)* #(let _ = #kept;)* #(let _: ::core::time::Duration = #idle;)*);
        if let Some(result) = result {
            let reference = quote!(&#VALUE);
            let (failed, labels) = (self.failed(&reference), self.result_labels(&reference));
            checks.extend(quote!(let #VALUE = #result; let _ = (#failed, #(#labels),*);));
        }
        // The branch calls nothing and never ends, so it adds no state or drop flag to a future.
        (!checks.is_empty()).then(|| quote!(if false { let _ = || { #checks }; loop {} }))
    }
}

/// An optional field of `Details`.
pub(super) fn some_field(name: &str, value: impl ToTokens) -> TokenStream {
    let name = Ident::new(name, Span::call_site());
    quote!(#name: ::core::option::Option::Some(#value),)
}

/// Has errors point at `tokens`, while lints still know the code as generated.
pub(super) fn at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}

pub(super) fn relocated(tokens: &TokenStream, span: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.clone().into_iter().map(relocate).collect()
}

fn has_call(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| {
        matches!(token, TokenTree::Group(group)
            if group.delimiter() == Delimiter::Parenthesis || has_call(group.stream()))
    })
}
