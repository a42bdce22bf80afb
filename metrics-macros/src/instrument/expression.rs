//! `count!`, `time!` and `meter!`: a name, options, and the expression to measure.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Block, Expr, Stmt, Token, token};

use super::code::{CALL, Code, ResultType};
use super::flow::{self, Exits, Flow};
use super::options::{Kind, Options};
use super::{Mode, validate};
use crate::entries::{Entry, Value};
use crate::errors::Errors;
use crate::fragments;

struct Input {
    entries: Vec<Entry>,
    measured: Expr,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        const USAGE: &str =
            "expected a name and then an expression, as in `time!(\"db.load\", load())`";
        let start = input.span();
        let name: Expr = input.parse().map_err(|_| syn::Error::new(start, USAGE))?;
        if input.parse::<Option<Token![,]>>()?.is_none() || input.is_empty() {
            return Err(syn::Error::new_spanned(name, USAGE));
        }
        let value = Value::Assigned(Box::new(fragments::expr(name)));
        let key = Ident::new("name", start);
        let mut entries = vec![Entry {
            key,
            value,
            display: None,
        }];
        while !is_last(input) {
            entries.push(input.parse()?);
            input.parse::<Token![,]>()?;
        }
        let measured = fragments::expr(input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { entries, measured })
    }
}

/// Whether what comes next is the measured expression rather than an option.
fn is_last(input: ParseStream) -> bool {
    let rest = input.fork();
    !(rest.parse::<Entry>().is_ok() && rest.parse::<Token![,]>().is_ok() && !rest.is_empty())
}

pub(crate) fn expression(kind: Kind, mode: Mode, input: TokenStream) -> TokenStream {
    let Input { entries, measured } = match syn::parse2(fragments::prepare(input)) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let options = Options::parse(kind, entries, &mut errors);
    validate::combination(&options, &mut errors);
    if let Some((key, _)) = &options.skip.0 {
        let message = "`skip` is for a part of an annotated block; remove it";
        errors.at(key, message);
    }
    if let Err(error) = errors.finish() {
        let error = error.into_compile_error();
        return quote!({ #error #measured });
    }

    let code = Code::new(&options, ResultType::Inferred);
    let is_async = matches!(measured, Expr::Async(_));
    let is_future = options.future.0.as_ref().map_or(is_async, |(_, on)| *on);
    let future = quote!(::core::future::IntoFuture::into_future(#measured));
    let (private, checks) = (&code.private, code.check_only(None));
    let lazy = match (mode, options.stream.on()) {
        (Mode::Off, _) if is_future => return quote!({ #checks #future }),
        (Mode::Off, _) => return quote!({ #checks #measured }),
        (Mode::On, Some(option)) => code.measure_stream(&measured, option),
        (Mode::On, _) if is_future => code.measure(future, quote!(#private::Returns::new())),
        (Mode::On, _) => return value(&code, measured),
    };
    let (declare_call, start) = (code.declare_call(), code.start(true));
    quote!({ #declare_call #start #lazy })
}

/// The expression stays in its function, so its `return`, `?` and `break` mean what they did.
fn value(code: &Code, measured: Expr) -> TokenStream {
    let mut block = match measured {
        Expr::Block(plain) if plain.attrs.is_empty() && plain.label.is_none() => plain.block,
        other => Block {
            brace_token: token::Brace::default(),
            stmts: vec![Stmt::Expr(other, None)],
        },
    };
    let (private, flow) = (&code.private, Flow::of_block(&mut block));
    flow::redirect(&mut block, code, Exits::Finish);
    let unseen = match (flow.hidden, flow.hidden_await) {
        (_, true) => quote!(#CALL.unseen(#private::Outcome::Cancelled); #CALL.awaits_unseen();),
        (true, _) => quote!(#CALL.unseen(#private::Outcome::Error);),
        _ => quote!(),
    };
    let (declare_call, start, finisher) = (code.declare_call(), code.start(false), code.finisher());
    quote!({
        #declare_call
        #start
        #unseen
        #private::settle((if false { #private::any() } else #block,), &mut #CALL, #finisher)
    })
}
