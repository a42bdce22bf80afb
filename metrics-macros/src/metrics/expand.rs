//! The impls of a metric struct.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse_quote;
use syn::spanned::Spanned;

use super::model::{Field, Struct};
use crate::entries::Label;

pub(super) fn implementation(model: &Struct) -> TokenStream {
    let Struct {
        input,
        runtime,
        group: group_name,
        fields,
    } = model;
    let ident = &input.ident;
    let [group, outer] = ["__group", "__outer"].map(|name| Ident::new(name, Span::mixed_site()));
    let checks = fields.iter().map(|field| check_key_count(field, runtime));
    let values = fields.iter().map(|field| {
        let (ident, ty, spec) = (field.ident, field.ty, spec(field, runtime));
        quote!(#ident: #outer.field::<#ty>(#spec))
    });
    let stand_ins = fields
        .iter()
        .map(|Field { ident, ty, .. }| quote!(#ident: <#runtime::__private::FieldType<#ty>>::stand_in()?));
    let own_group = match group_name {
        Some(name) => quote!(named(#group, #runtime::Spec::new(#name))),
        None => quote!(within(#group)),
    };
    let enclosure = quote!(#runtime::__private::Enclosure);
    quote! {
        const _: () = {
            use #runtime::__private::AnyFieldType as _;
            #(#checks)*

            fn __create(#outer: &#enclosure) -> #ident {
                #ident { #(#values,)* }
            }

            #[automatically_derived]
            impl #runtime::Metric for #ident {
                fn create(#group: &#runtime::Group, #outer: #runtime::Spec) -> Self {
                    __create(&#enclosure::named(#group, #outer))
                }

                fn __stand_in() -> ::core::option::Option<Self> {
                    ::core::option::Option::Some(#ident { #(#stand_ins,)* })
                }
            }

            #[automatically_derived]
            impl #runtime::Metrics for #ident {
                fn register(#group: &#runtime::Group) -> Self {
                    __create(&#enclosure::#own_group)
                }

                fn global() -> &'static Self {
                    static __GLOBAL: #runtime::__private::FirstUse<#ident> =
                        #runtime::__private::FirstUse::new();
                    __GLOBAL.get(
                        || <Self as #runtime::Metrics>::register(&#runtime::Registry::global().root()),
                        <Self as #runtime::Metric>::__stand_in,
                    )
                }
            }
        };
    }
}

/// Impls beside the error, so that each use of the struct does not add another.
pub(super) fn fallback(model: &Struct, error: syn::Error) -> TokenStream {
    let (ident, runtime) = (&model.input.ident, &model.runtime);
    let mut generics = model.input.generics.clone();
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(Self: 'static));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let error = error.into_compile_error();
    let body = quote!({ #runtime::__private::never() });
    quote! {
        #error
        impl #parameters #runtime::Metric for #ident #arguments #bounds {
            fn create(_: &#runtime::Group, _: #runtime::Spec) -> Self #body
        }
        impl #parameters #runtime::Metrics for #ident #arguments #bounds {
            fn register(_: &#runtime::Group) -> Self #body
            fn global() -> &'static Self #body
        }
    }
}

fn spec(field: &Field, runtime: &TokenStream) -> TokenStream {
    let name = &field.name;
    // With the field's span, a clash at run time is reported with the field's line.
    let mut spec = quote_spanned!(field.ident.span()=> <#runtime::Spec>::new(#name));
    spec.extend(field.help.iter().map(|help| quote!(.help(#help))));
    spec.extend(field.unit.iter().map(|unit| quote!(.unit(#unit))));
    if !field.keys.is_empty() {
        let keys = field.keys.iter().map(Label::name);
        spec.extend(quote!(.labels([#(#keys),*])));
    }
    for (key, value) in &field.constants {
        spec.extend(quote!(.constant_label(#key, #value)));
    }
    spec.extend(field.max_series.map(|limit| quote!(.max_series(#limit))));
    for (method, value) in &field.durations {
        spec.extend(quote!(.#method(#value)));
    }
    spec.extend(field.switches.iter().map(|method| quote!(.#method())));
    spec
}

/// Only the compiler can see through a type alias, so it does the comparing.
fn check_key_count(field: &Field, runtime: &TokenStream) -> TokenStream {
    let (ident, ty, count) = (field.ident, field.ty, field.keys.len());
    let message = match count {
        0 => format!("`{ident}` is a `Family`; name its labels, as in `#[metric(labels(topic))]`"),
        1 => format!("`{ident}` names 1 label key; make its type `Family<_>`, or change `labels`"),
        _ => format!(
            "`{ident}` names {count} label keys; make its type `Family<_, {count}>`, or change `labels`"
        ),
    };
    let keys = quote_spanned!(Span::call_site().located_at(ty.span())=> <#runtime::__private::FieldType<#ty>>::KEYS);
    let fail = quote_spanned!(field.keys_span()=> ::core::panic!(#message));
    quote!(const _: () = if #keys != #count { #fail };)
}
