//! Has an `async fn` that cannot be unfolded await the future that it would have been unfolded to.
//! That stores its arguments once more.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Subject, unfolded};

pub(super) fn emit(mut subject: Subject) -> TokenStream {
    let (declare_type, future) = (subject.declare_type(), unfolded::future(&mut subject));
    (subject.function).with_statements(quote!(#declare_type #future.await))
}
