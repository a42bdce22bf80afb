//! The pieces of generated code that functions and expressions share.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use super::options::Options;
use crate::entries::Label;

pub(super) struct Code<'a> {
    pub(super) options: &'a Options,
    pub(super) private: TokenStream,
    /// The guard that records the call.
    pub(super) call: Ident,
    /// A borrow of the part of the guard that starts it.
    pub(super) run: Ident,
    pub(super) value: Ident,
}

pub(super) fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Has errors point at `tokens`, while lints still know the code as generated.
pub(super) fn at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}

impl<'a> Code<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        let runtime = options.runtime();
        Self {
            options,
            private: quote!(#runtime::__private),
            call: local("__call"),
            run: local("__run"),
            value: local("__value"),
        }
    }

    /// The path of the runtime's internals, located at `span`.
    pub(super) fn private_at(&self, span: Span) -> TokenStream {
        relocated(&self.private, span)
    }

    pub(super) fn declare_call(&self) -> TokenStream {
        let Self {
            private, call, run, ..
        } = self;
        quote! {
            let mut #call = #private::Call::new();
            let #run = &mut #call.run;
        }
    }

    /// Finds the series and starts the call. If the expression `future` is true, the call starts
    /// only at the first poll of the future that is built next.
    pub(super) fn start(&self, description: Option<String>, future: impl ToTokens) -> TokenStream {
        let Self {
            private,
            run,
            options,
            ..
        } = self;
        let depth = Ident::new(&options.depth.to_string().to_uppercase(), Span::call_site());
        let keys: Vec<_> = options
            .labels_of_call()
            .chain(options.labels_of_result())
            .map(Label::name)
            .collect();
        let (site, values) = if keys.is_empty() {
            (quote!(Site<{ #private::#depth }>), None)
        } else {
            let (count, values) = (keys.len(), self.label_values());
            (
                quote!(LabelledSite<{ #private::#depth }, #count>),
                Some(quote!([#(#values),*])),
            )
        };
        let (marker, declaration) = self.declaration(description, &keys);
        let start = quote! {
            #run.start(#future, {
                #marker
                static __SITE: #private::#site = <#private::#site>::new(&#declaration);
                &__SITE
            }.find(#values));
        };
        // A label may call the very function that it labels, as `self.name()` on a block does.
        if options
            .labels_of_call()
            .any(|label| has_call(label.value.to_token_stream()))
        {
            let guard = local("__guard");
            quote!(if let ::core::option::Option::Some(#guard) = #private::Labelling::enter() { #start })
        } else {
            start
        }
    }

    fn declaration(
        &self,
        description: Option<String>,
        keys: &[String],
    ) -> (TokenStream, TokenStream) {
        let Self {
            private, options, ..
        } = self;
        let (marker, mut declaration) = match &options.name {
            Some(name) => (quote!(), quote!(#private::Declaration::named(#name))),
            // The name of a type declared here holds the path of the function and its `impl`.
            None => (
                quote!(
                    enum __Here {}
                ),
                quote!(#private::Declaration::around::<__Here>(::core::module_path!())),
            ),
        };
        let help = options
            .help
            .as_ref()
            .map(|help| help.value())
            .or(description);
        declaration.extend(help.map(|help| quote!(.help(#help))));
        let constants = options
            .labels
            .iter()
            .filter_map(|label| Some((label.name(), label.constant()?)));
        let (constant_keys, constant_values): (Vec<_>, Vec<_>) = constants.unzip();
        if !keys.is_empty() || !constant_keys.is_empty() {
            declaration
                .extend(quote!(.labels(&[#((#constant_keys, #constant_values)),*], &[#(#keys),*])));
        }
        declaration.extend(
            options
                .max_series
                .iter()
                .map(|(_, limit)| quote!(.max_series(#limit))),
        );
        if let Some((_, true)) = options.windows {
            declaration.extend(quote!(.windows()));
        }
        (marker, declaration)
    }

    /// An expression of type `&str` that lives to the end of its statement.
    fn text_of(&self, reference: TokenStream, span: Span) -> TokenStream {
        let private = self.private_at(span);
        quote_spanned!(span=> #private::label(#reference).as_str())
    }

    fn label_values(&self) -> Vec<TokenStream> {
        let value = |label: &Label| {
            let value = label
                .value
                .as_ref()
                .map_or(label.key.to_token_stream(), Expr::to_token_stream);
            let span = at(&value);
            self.text_of(quote_spanned!(span=> &(#value)), span)
        };
        self.options.labels_of_call().map(value).collect()
    }

    /// The arguments that end a call whose result `reference` points to.
    fn verdict(&self, reference: &TokenStream) -> (TokenStream, Vec<TokenStream>) {
        let failed = match &self.options.is_error {
            Some((_, function)) => {
                let private = self.private_at(at(function));
                quote_spanned!(at(function)=> #private::is_error(#reference, #function))
            }
            None => self.is_err(reference),
        };
        let label = |label: &Label, apply: &str| {
            let span = label.value.as_ref().map_or(at(&label.key), at);
            let (private, apply) = (self.private_at(span), Ident::new(apply, span));
            let function = label.value.as_ref().map_or(
                quote_spanned!(span=> ::core::convert::identity),
                Expr::to_token_stream,
            );
            let reference = relocated(reference, span);
            self.text_of(
                quote_spanned!(span=> &#private::#apply(#reference, #function)),
                span,
            )
        };
        let of_error = self
            .options
            .error_labels
            .iter()
            .map(|each| label(each, "of_error"));
        let of_result = self
            .options
            .result_labels
            .iter()
            .map(|each| label(each, "of_result"));
        (failed, of_error.chain(of_result).collect())
    }

    fn is_err(&self, reference: &TokenStream) -> TokenStream {
        let private = &self.private;
        quote!(#private::is_err(#reference))
    }

    /// Ends the call, whose result `reference` points to.
    pub(super) fn finish(&self, reference: &TokenStream) -> TokenStream {
        let call = &self.call;
        match self.verdict(reference) {
            (failed, labels) if labels.is_empty() => quote!(#call.finish_call(#failed);),
            (failed, labels) => quote!(#call.finish_as(#failed, [#(#labels),*]);),
        }
    }

    /// A closure that ends the call when it is given the result.
    pub(super) fn finisher(&self) -> TokenStream {
        let Self { call, value, .. } = self;
        let finish = self.finish(&value.to_token_stream());
        quote!(|#call, #value| { #finish })
    }

    /// Ends the call on the way out with `result`, which is not of the type that the options are for.
    pub(super) fn finish_early(&self, result: &Expr) -> TokenStream {
        let Self {
            private,
            call,
            value,
            ..
        } = self;
        let failed = self.is_err(&value.to_token_stream());
        quote!(#private::settle((#result,), &mut #call, |#call, #value| #call.finish_call(#failed)))
    }

    /// A future like `future` that tells the call whether it is suspended.
    pub(super) fn watch(&self, future: TokenStream, span: Span) -> TokenStream {
        let (private, call) = (self.private_at(span), &self.call);
        quote_spanned!(Span::call_site().located_at(span)=> #private::watch((#future,), &mut #call.exit))
    }

    /// A statement that never runs, in which the compiler checks the options' expressions.
    /// `result` is an expression of the result's type, if that type can be named.
    pub(super) fn check_only(&self, result: Option<TokenStream>) -> Option<TokenStream> {
        let value = &self.value;
        let mut checks: TokenStream = self
            .label_values()
            .iter()
            .map(|text| quote!(let _ = #text;))
            .collect();
        if let Some(result) = result.filter(|_| self.options.needs_result().is_some()) {
            let (failed, labels) = self.verdict(&quote!(&#value));
            checks.extend(quote!(let #value = #result; let _ = (#failed, #(#labels),*);));
        }
        // The branch calls nothing and never ends, so it adds no state or drop flag to a future.
        (!checks.is_empty()).then(|| quote!(if false { let _ = || { #checks }; loop {} }))
    }
}

pub(super) fn relocated(tokens: &TokenStream, span: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.clone().into_iter().map(relocate).collect()
}

fn has_call(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => {
            group.delimiter() == Delimiter::Parenthesis || has_call(group.stream())
        }
        _ => false,
    })
}
