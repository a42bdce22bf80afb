//! Puts only a guard ahead of the body, for a result that cannot pass through a variable. The
//! guard's destructor ends the call.

use proc_macro2::TokenStream;
use quote::quote;

use super::Subject;
use crate::instrument::code::CALL;
use crate::instrument::flow::Exits;
use crate::instrument::shape::Shape;

pub(super) fn emit(mut subject: Subject) -> TokenStream {
    subject.redirect(Exits::Unchanged);
    let code = &subject.code;
    let (private, declare_call, start) = (&code.private, code.declare_call(), code.start(false));
    let returns = matches!(subject.shape, Shape::Closure)
        .then(|| quote!(#CALL.unseen(#private::Outcome::Ok);));
    let awaits = (subject.flow.hidden_await).then(|| quote!(#CALL.awaits_unseen();));
    (subject.function).with_prologue(quote!(#declare_call #start #returns #awaits))
}
