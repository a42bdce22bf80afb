//! Moves the body and its parameters into a closure, which catches the exits that macros hide.
//!
//! ```text
//! let value = run(&mut call, move |call| { let key = key; call.start(false, SITE.find()); ... });
//! ```

use proc_macro2::TokenStream;
use quote::quote;
use syn::{FnArg, ReceiverKind, Type};

use super::{Subject, parameters};
use crate::instrument::code::{CALL, RETURNS, VALUE};
use crate::instrument::shape::bare;

pub(super) fn emit(mut subject: Subject) -> TokenStream {
    parameters::excuse_assignments(&mut subject.function);
    // A reference has nothing to drop, and is captured if the body uses it.
    let moved =
        (subject.function.sig.inputs.iter_mut().enumerate()).map(|(index, each)| match each {
            FnArg::Receiver(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {
                quote!()
            }
            FnArg::Typed(typed) if matches!(bare(&typed.ty), Type::Reference(_)) => quote!(),
            each => parameters::move_in(each, index),
        });
    let moved: TokenStream = moved.collect();
    // Labels may use what the parameters' patterns bind, so the call starts inside as well.
    let (start, body) = (subject.start(), subject.typed_body());
    let closure = quote!(move |#CALL| { #moved #start #body });
    let ty = subject.declare_type();
    subject.around(quote!(#ty let #VALUE = #RETURNS.run(&mut #CALL, #closure);))
}
