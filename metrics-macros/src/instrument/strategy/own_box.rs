//! Measures a returned future inside the box that the body itself makes, which saves a second box.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item, Macro, Stmt};

use super::Subject;
use crate::instrument::code::RETURNS;

/// Whether the body boxes a future at each exit in plain sight.
pub(super) fn applies(subject: &Subject) -> bool {
    for_each_future(&mut subject.function.body.clone(), &|_| {})
}

pub(super) fn emit(mut subject: Subject) -> TokenStream {
    let Subject { function, code, .. } = &mut subject;
    let measure = |future: &mut Expr| *future = Expr::Verbatim(code.measure(&*future, RETURNS));
    for_each_future(function.rewrite(), &measure);
    let (private, declare_call, start) = (&code.private, code.declare_call(), code.start(true));
    function.with_prologue(quote! {
        #declare_call
        let #RETURNS = #private::Returns::new();
        if false { return #RETURNS.future(); }
        #start
    })
}

/// Visits each future that `body` boxes and returns. Gives whether it returns nothing else.
fn for_each_future(body: &mut Block, visit: &dyn Fn(&mut Expr)) -> bool {
    let mut results = Results {
        visit,
        all_boxed: true,
    };
    results.visit_block_mut(body);
    results.end_of(body);
    results.all_boxed
}

struct Results<'a> {
    visit: &'a dyn Fn(&mut Expr),
    all_boxed: bool,
}

impl VisitMut for Results<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if !matches!(expr, Expr::Closure(_) | Expr::Async(_) | Expr::Const(_)) {
            visit_mut::visit_expr_mut(self, expr);
        }
        if let Expr::Return(exit) = expr
            && let Some(value) = &mut exit.expr
        {
            self.result(value);
        }
    }
}

impl Results<'_> {
    fn end_of(&mut self, block: &mut Block) {
        // Under `cfg`, a block that is not written last can still come last.
        let may_end = |statement: &Stmt| match statement {
            Stmt::Expr(Expr::Block(inner), None) => !inner.attrs.is_empty(),
            _ => false,
        };
        self.all_boxed &= !block.stmts.iter().any(may_end);
        match block.stmts.last_mut() {
            Some(Stmt::Expr(tail, None)) => self.result(tail),
            Some(Stmt::Macro(tail)) if tail.semi_token.is_none() => {
                self.all_boxed &= panics(&tail.mac);
            }
            _ => {}
        }
    }

    fn result(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Block(inner) if inner.label.is_none() => self.end_of(&mut inner.block),
            Expr::If(choice) => {
                self.end_of(&mut choice.then_branch);
                if let Some((_, otherwise)) = &mut choice.else_branch {
                    self.result(otherwise);
                }
            }
            Expr::Match(choice) => {
                for arm in &mut choice.arms {
                    self.result(&mut arm.body);
                }
            }
            Expr::Return(_) => {}
            Expr::Macro(call) => self.all_boxed &= panics(&call.mac),
            _ => match boxed_future(expr) {
                Some(future) => (self.visit)(future),
                None => self.all_boxed = false,
            },
        }
    }
}

fn panics(call: &Macro) -> bool {
    ["panic", "todo", "unimplemented", "unreachable"]
        .iter()
        .any(|name| call.path.is_ident(name))
}

/// The `future` of `Box::pin(future)` or of `async { .. }.boxed()`.
pub(crate) fn boxed_future(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::Call(call) if call.args.len() == 1 && call.attrs.is_empty() => {
            let Expr::Path(function) = &*call.func else {
                return None;
            };
            let names = function.path.segments.iter().rev().take(2);
            let names = names.map(|name| quote!(#name).to_string());
            names.eq(["pin", "Box"]).then(|| &mut call.args[0])
        }
        Expr::MethodCall(call) if call.args.is_empty() && call.attrs.is_empty() => {
            let boxes = call.method == "boxed" || call.method == "boxed_local";
            let is_future = matches!(*call.receiver, Expr::Async(_));
            (boxes && is_future).then_some(&mut *call.receiver)
        }
        _ => None,
    }
}
