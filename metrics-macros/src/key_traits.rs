//! The part of `#[derive(Label)]` that makes an enum a family's key.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, GenericParam};

/// Has the compiler find out whether the enum is a key already, as text or by an impl of its own.
pub(crate) fn implementation(input: &DeriveInput, runtime: &TokenStream) -> Option<TokenStream> {
    let instance = some_instance(input)?;
    let private = quote!(#runtime::__private);
    let ident = &input.ident;
    let (parameters, arguments, _) = input.generics.split_for_impl();
    Some(quote! {
        const _: () = {
            use #private::Lacks as _;

            #[automatically_derived]
            impl #parameters #private::KeyTraits<
                { <#private::Probe<#instance>>::TEXT },
                { <#private::Probe<#instance>>::VALUES },
            > for #ident #arguments {}
        };
    })
}

/// The type with its parameters filled in, since a constant cannot depend on them. `None` if they
/// have bounds, which no choice is sure to meet.
fn some_instance(input: &DeriveInput) -> Option<TokenStream> {
    let argument = |parameter: &GenericParam| match parameter {
        GenericParam::Lifetime(_) => Some(quote!('static)),
        GenericParam::Type(parameter) if parameter.bounds.is_empty() => {
            Some(quote!(&'static ::core::primitive::str))
        }
        GenericParam::Type(_) | GenericParam::Const(_) => None,
    };
    let generics = &input.generics;
    let arguments: Vec<_> = generics
        .params
        .iter()
        .map(argument)
        .collect::<Option<_>>()?;
    let ident = &input.ident;
    (generics.where_clause.is_none()).then(|| quote!(#ident<#(#arguments),*>))
}
