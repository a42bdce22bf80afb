//! `#[derive(Metrics)]`: a struct of metrics, named after its fields.

mod expand;
mod model;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let model = model::Struct::parse(input, &mut errors);
    match errors.finish() {
        Ok(()) => expand::implementation(&model),
        Err(error) => expand::fallback(&model, error),
    }
}
