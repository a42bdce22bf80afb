//! `count!`, `time!` and `meter!`: a name, options, and the expression to measure.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Block, Expr, ExprBlock, Stmt, Token, token};

use super::Mode;
use super::code::Code;
use super::flow::{self, Exits, Flow};
use super::options::{Depth, Options};
use crate::entries::{Entry, Value};
use crate::errors::Errors;
use crate::ungroup;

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
        let value = Value::Assigned(Box::new(ungroup::expr(name)));
        let mut entries = vec![Entry {
            key: Ident::new("name", start),
            value,
        }];
        while !is_last(input) {
            entries.push(input.parse()?);
            input.parse::<Token![,]>()?;
        }
        let measured = ungroup::expr(input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { entries, measured })
    }
}

/// Whether what comes next is the measured expression rather than an option.
fn is_last(input: ParseStream) -> bool {
    let rest = input.fork();
    !(rest.parse::<Entry>().is_ok() && rest.parse::<Token![,]>().is_ok() && !rest.is_empty())
}

pub(crate) fn expression(depth: Depth, mode: Mode, input: TokenStream) -> TokenStream {
    let Input { entries, measured } = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let options = Options::parse(depth, entries, &mut errors);
    options.check_max_series(&mut errors);
    if let Some((key, _)) = &options.skip {
        errors.at(
            key,
            "`skip` is for a method of an annotated `impl` block; remove it",
        );
    }
    if let Err(error) = errors.finish() {
        let error = error.into_compile_error();
        return quote!({ #error #measured });
    }

    let code = Code::new(&options);
    let is_future = options
        .future
        .as_ref()
        .map_or(matches!(measured, Expr::Async(_)), |(_, on)| *on);
    let measured = match measured {
        future if is_future => {
            Expr::Verbatim(quote!(::core::future::IntoFuture::into_future(#future)))
        }
        other => other,
    };
    match mode {
        Mode::Off => {
            let checks = code.check_only(None);
            quote!({ #checks #measured })
        }
        Mode::On if is_future => future(&code, &measured),
        Mode::On => value(&code, measured),
    }
}

fn future(code: &Code, future: &Expr) -> TokenStream {
    let Code { private, call, .. } = code;
    let (declare_call, start, finisher) =
        (code.declare_call(), code.start(None, true), code.finisher());
    quote!({
        #declare_call
        #start
        #private::measure(#future, #call, #private::Returns::new(), #finisher)
    })
}

/// The expression stays in its function, so its `return`, `?` and `break` mean what they did.
fn value(code: &Code, measured: Expr) -> TokenStream {
    let mut block = match measured {
        Expr::Block(ExprBlock {
            attrs,
            label: None,
            block,
        }) if attrs.is_empty() => block,
        other => Block {
            brace_token: token::Brace::default(),
            stmts: vec![Stmt::Expr(other, None)],
        },
    };
    let Code { private, call, .. } = code;
    let flow = Flow::of_block(&mut block);
    flow::redirect(&mut block, code, Exits::Finish);
    let outcome = if flow.hidden_await {
        quote!(Cancelled)
    } else {
        quote!(Error)
    };
    let unseen = flow
        .hidden
        .then(|| quote!(#call.exit.unseen(#private::Outcome::#outcome);));
    let (declare_call, start, finisher) = (
        code.declare_call(),
        code.start(None, false),
        code.finisher(),
    );
    let block = block.into_token_stream();
    quote!({
        #declare_call
        #start
        #unseen
        #private::settle((if false { #private::any() } else #block,), &mut #call, #finisher)
    })
}
