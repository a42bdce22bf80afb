//! `#[derive(Label)]`: an enum's variant names as label values.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput};

use crate::case::Case;
use crate::entries::{self, Reader};
use crate::errors::Errors;
use crate::key_traits;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let entries = entries::of_attributes(&input.attrs, "label", &mut errors);
    let mut options = Reader::new(entries, &mut errors);
    let example = "\"snake_case\"";
    let case = options.value("rename_all", &Case::expected(), example, Case::named);
    let runtime = options.runtime().unwrap_or_else(entries::default_runtime);
    options.finish();

    let label = quote!(#runtime::__private::LabelText);
    let mut arms = TokenStream::new();
    if let Data::Enum(data) = &input.data {
        for variant in &data.variants {
            let entries = entries::of_attributes(&variant.attrs, "label", &mut errors);
            let mut options = Reader::new(entries, &mut errors);
            let renamed = options.text("rename", "not_found");
            options.finish();
            let ident = &variant.ident;
            let name = ident.unraw().to_string();
            let text = match (renamed, &case) {
                (Some(text), _) => text.value(),
                (None, Some((_, case))) => case.apply(&name),
                (None, None) => name,
            };
            arms.extend(quote!(Self::#ident { .. } => #label::Text(#text),));
        }
    } else {
        let message = "`Label` can be derived for enums only; \
                       label with a field instead, as in `labels(id = user.id)`";
        errors.at(&input.ident, message);
        // The impl stays, so that each use of the type does not add an error.
        arms.extend(quote!(_ => #label::Text("")));
    }

    let errors = errors.finish().err().map(syn::Error::into_compile_error);
    let ident = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let key_traits = key_traits::implementation(input, &runtime);
    quote! {
        #errors
        #key_traits
        #[automatically_derived]
        impl #parameters #runtime::Label for #ident #arguments #bounds {
            fn __label(&self) -> #label<'_> {
                match *self { #arms }
            }
        }
    }
}
