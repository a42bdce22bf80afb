//! The code that one statement runs for one event.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Lifetime};

use crate::oal::model::{
    Cast, Condition, Field, Function, Literal, Number, Order, Statement, Test,
};

/// The event's variable: hygienic, but shown at `span` in errors.
pub(super) fn event(span: Span) -> Ident {
    Ident::new("__event", Span::mixed_site().located_at(span))
}

pub(super) fn row() -> Ident {
    Ident::new("__row", Span::mixed_site())
}

/// The variant of the runtime's `Function`.
pub(super) fn function(function: &Function) -> TokenStream {
    match function {
        Function::Count { .. } => quote!(Count),
        Function::Cpm { .. } => quote!(Cpm),
        Function::Sum(_) => quote!(Sum),
        Function::LongAvg(_) => quote!(LongAvg),
        Function::Max(_) => quote!(Max),
        Function::Min(_) => quote!(Min),
        Function::DoubleAvg(_) => quote!(DoubleAvg),
        Function::MaxDouble(_) => quote!(MaxDouble),
        Function::MinDouble(_) => quote!(MinDouble),
        Function::Percent { .. } => quote!(Percent),
        Function::Rate { .. } => quote!(Rate),
        Function::Apdex { .. } => quote!(Apdex),
        Function::Percentile { precision, .. } => quote!(Percentile { precision: #precision }),
        Function::Histogram { step, steps, .. } => quote!(Histogram { step: #step, steps: #steps }),
        Function::LabelCount { max_labels, .. } => quote!(LabelCount { max_labels: #max_labels }),
        Function::LabelAvg { max_labels, .. } => quote!(LabelAvg { max_labels: #max_labels }),
    }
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
        let (mut ignored, index, row) = (&None, self.index, row());
        let (method, arguments) = match function {
            Function::Count { unused } | Function::Cpm { unused } => {
                ignored = unused;
                (quote!(count), vec![])
            }
            Function::Sum(value)
            | Function::LongAvg(value)
            | Function::Max(value)
            | Function::Min(value)
            | Function::Percentile { value, .. }
            | Function::Histogram { value, .. } => (quote!(integer), vec![self.field(value)]),
            Function::DoubleAvg(value)
            | Function::MaxDouble(value)
            | Function::MinDouble(value) => (quote!(float), vec![self.field(value)]),
            Function::Percent { unused, matches } => {
                ignored = unused;
                (quote!(percent), vec![self.condition(matches)])
            }
            Function::Rate {
                unused,
                numerator,
                denominator,
            } => {
                ignored = unused;
                (
                    quote!(rate),
                    vec![self.condition(numerator), self.condition(denominator)],
                )
            }
            Function::Apdex {
                latency,
                name,
                status,
            } => (
                quote!(apdex),
                vec![self.field(latency), self.field(name), self.field(status)],
            ),
            Function::LabelCount { unused, label, .. } => {
                ignored = unused;
                (quote!(labelled), vec![self.field(label), quote!(&0_i64)])
            }
            Function::LabelAvg {
                unused,
                label,
                value,
                ..
            } => {
                ignored = unused;
                (quote!(labelled), vec![self.field(label), self.field(value)])
            }
        };
        // A field that the function does not read must exist all the same.
        let ignored = ignored.iter().map(|field| self.field(field));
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
        if let Some(cast) = cast {
            let method = match cast {
                Cast::Int => quote!(cast_int),
                Cast::Long => quote!(cast_long),
            };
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
            Test::Order(order, number) => {
                let holds = match order {
                    Order::Less => quote!(is_lt),
                    Order::AtMost => quote!(is_le),
                    Order::Greater => quote!(is_gt),
                    Order::AtLeast => quote!(is_ge),
                };
                self.compare(&value, *number, &holds)
            }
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
