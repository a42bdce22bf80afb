//! The code that one statement runs for one event.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Lifetime};

use crate::oal::model::{Condition, Field, Function, Literal, Number, Sample, Statement, Test};

/// The event's variable: hygienic, but shown at `span` in errors.
pub(super) fn event(span: Span) -> Ident {
    Ident::new("__event", Span::mixed_site().located_at(span))
}

pub(super) fn row() -> Ident {
    Ident::new("__row", Span::mixed_site())
}

/// A block that is left early when a filter or a cast fails.
pub(super) fn body(runtime: &TokenStream, index: usize, statement: &Statement) -> TokenStream {
    let code = Code {
        runtime,
        index,
        exit: Lifetime::new("'statement", Span::mixed_site()),
    };
    let (exit, row) = (&code.exit, row());
    let filters = statement
        .filters
        .iter()
        .map(|filter| code.condition(filter));
    let sample = code.sample(&statement.function);
    quote! {
        #exit: {
            if !#row.is_enabled(#index) #(|| !#filters)* {
                break #exit;
            }
            #sample
        }
    }
}

struct Code<'a> {
    runtime: &'a TokenStream,
    index: usize,
    exit: Lifetime,
}

impl Code<'_> {
    fn sample(&self, function: &Function) -> TokenStream {
        let (index, row) = (self.index, row());
        let (method, arguments) = match &function.sample {
            Sample::Count => (quote!(count), vec![]),
            Sample::Integer(value) => (quote!(integer), vec![self.field(value)]),
            Sample::Float(value) => (quote!(float), vec![self.field(value)]),
            Sample::Percent(matches) => (quote!(percent), vec![self.condition(matches)]),
            Sample::Rate(numerator, denominator) => (
                quote!(rate),
                vec![self.condition(numerator), self.condition(denominator)],
            ),
            Sample::Apdex(latency, name, status) => (
                quote!(apdex),
                vec![self.field(latency), self.field(name), self.field(status)],
            ),
            Sample::Labelled(label, value) => {
                let value = value.as_ref().map_or(quote!(&0_i64), |it| self.field(it));
                (quote!(labelled), vec![self.field(label), value])
            }
        };
        // A field that the function does not read must exist all the same.
        let ignored = function.unused.iter().map(|field| self.field(field));
        quote! {
            #(let _ = #ignored;)*
            #row.#method(#index, #(#arguments),*);
        }
    }

    /// A reference to the field's value, spanned so that a type error points at the field.
    fn field(&self, field: &Field) -> TokenStream {
        let Self {
            runtime,
            index,
            exit,
        } = self;
        let Field { cast, path, key } = field;
        let at = path.last().map_or_else(Span::call_site, Ident::span);
        let (event, row) = (event(at), row());
        let mut value = quote_spanned!(at=> &#event #(.#path)*);
        if let Some(key) = key {
            let found = quote!(#runtime::lookup(#value, #key));
            value = quote_spanned!(at=> &(#found));
        }
        if let Some(method) = cast {
            let number = quote! {
                match #row.#method(#index, #value) {
                    ::core::result::Result::Ok(__number) => __number,
                    ::core::result::Result::Err(_) => break #exit,
                }
            };
            value = quote_spanned!(at=> &(#number));
        }
        value
    }

    fn condition(&self, condition: &Condition) -> TokenStream {
        let runtime = self.runtime;
        let value = self.field(&condition.field);
        match &condition.test {
            Test::OneOf(literals) => {
                let tests = literals.iter().map(|literal| self.equals(&value, literal));
                quote!((#(#tests)||*))
            }
            Test::Differs(literal) => {
                let equals = self.equals(&value, literal);
                quote!(!#equals)
            }
            Test::Order(holds, number) => self.compare(&value, *number, holds),
            Test::Like(pattern) => quote!(#runtime::like(#value, #pattern)),
            Test::Contain(element) => quote!(#runtime::contain(#value, #element)),
            Test::NotContain(element) => quote!(#runtime::not_contain(#value, #element)),
        }
    }

    fn equals(&self, value: &TokenStream, literal: &Literal) -> TokenStream {
        let runtime = self.runtime;
        match literal {
            Literal::Null => quote!(#runtime::is_null(#value)),
            Literal::Flag(flag) => quote!(#runtime::is_flag(#value, #flag)),
            Literal::Number(number) => self.compare(value, *number, &quote!(is_eq)),
            Literal::Text(text) => quote!(#runtime::is_text(#value, #text)),
            Literal::Variant(path) => {
                let variant = quote_spanned!(path.span()=> &#path);
                quote!(#runtime::is_variant(#value, #variant))
            }
        }
    }

    fn compare(&self, value: &TokenStream, number: Number, holds: &TokenStream) -> TokenStream {
        let runtime = self.runtime;
        let ordering = match number {
            Number::Whole(number) => quote!(#runtime::compare_whole(#value, #number)),
            Number::Decimal(number) => quote!(#runtime::compare_decimal(#value, #number)),
        };
        quote!(#ordering.is_some_and(::core::cmp::Ordering::#holds))
    }
}
