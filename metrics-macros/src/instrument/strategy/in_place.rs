//! Leaves the body in its function, and leads `return` and `?` to its end. That keeps its drop
//! order and its caller's location.
//!
//! ```text
//! call.start(false, SITE.find(labels));
//! let value = 'body: { ... break 'body early; ... };
//! ```

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Lifetime;

use super::Subject;
use crate::instrument::code::{CALL, RETURNS, ResultType};
use crate::instrument::flow::Exits;

pub(super) fn emit(mut subject: Subject) -> TokenStream {
    let label = Lifetime::new("'__body", Span::mixed_site());
    subject.redirect(Exits::Break(&label));
    let mut start = subject.start();
    if subject.flow.hidden {
        let by_type = (subject.code.result_type == ResultType::Written).then(|| quote!(.by_type()));
        start.extend(quote!(#CALL.unseen(#RETURNS #by_type.__hidden_outcome());));
    }
    let mut body = subject.typed_body();
    if subject.flow.leaves {
        body = quote!(#label: { #body });
    }
    subject.around(start, quote!(#RETURNS.of(#body)))
}
