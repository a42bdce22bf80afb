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
use crate::instrument::code::{CALL, RETURNS, ResultType, VALUE};
use crate::instrument::flow::Exits;
use crate::instrument::shape::Shape;

pub(super) fn emit(mut subject: Subject) -> TokenStream {
    let label = Lifetime::new("'__body", Span::mixed_site());
    subject.redirect(Exits::Break(&label));
    let mut start = subject.start();
    if subject.flow.hidden {
        let by_type = (subject.code.result_type == ResultType::Written).then(|| quote!(.by_type()));
        start.extend(quote!(#CALL.unseen(#RETURNS #by_type.__hidden_outcome());));
    }
    let leaves = subject.flow.leaves;
    let labelled = |body| {
        if leaves {
            quote!(#label: { #body })
        } else {
            body
        }
    };
    // The common case does without `Returns`, which compiles a good deal faster.
    if let (Shape::Value, false, Some(ty)) =
        (&subject.shape, subject.flow.hidden, subject.closed_type())
    {
        let (private, block) = (&subject.code.private, subject.function.block());
        let body = labelled(quote!(if false { #private::any() } else #block));
        return subject.around(quote!(#start let #VALUE: #ty = #body;));
    }
    let (ty, body) = (subject.declare_type(), labelled(subject.typed_body()));
    subject.around(quote!(#ty #start let #VALUE = #RETURNS.of(#body);))
}
