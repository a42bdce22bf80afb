//! The ways in which control can leave a body, and their redirection to the measuring code.

use std::mem;

use proc_macro2::TokenTree::{Group, Ident as Word, Literal, Punct};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprBreak, Ident, Item, Lifetime, Macro, Token};

use super::code::{CALL, Code, at};

#[derive(Clone, Default)]
pub(super) struct Flow {
    /// It has a `return` or a `?`.
    pub(super) leaves: bool,
    pub(super) awaits: bool,
    /// It has a macro that may do either.
    pub(super) hidden: bool,
    /// It has a macro that very likely awaits.
    pub(super) hidden_await: bool,
}

/// Where exits are sent.
pub(super) enum Exits<'a> {
    /// To the end of the block with this label.
    Break(&'a Lifetime),
    /// Where they went before, but the call ends on the way.
    Finish,
    Unchanged,
}

impl Flow {
    pub(super) fn of_block(block: &mut Block) -> Self {
        let mut walker = Walker::default();
        walker.visit_block_mut(block);
        walker.flow
    }

    pub(super) fn of_expr(expr: &mut Expr) -> Self {
        let mut walker = Walker::default();
        walker.visit_expr_mut(expr);
        walker.flow
    }
}

/// Redirects the exits in plain sight, and has each `.await` tell the call when it is suspended.
pub(super) fn redirect(block: &mut Block, code: &Code, exits: Exits) {
    let mut walker = Walker::default();
    walker.rewrite.replace((code, exits));
    walker.visit_block_mut(block);
}

/// Visits the expressions that belong to a body, and not to something defined in it.
#[derive(Default)]
struct Walker<'a> {
    flow: Flow,
    rewrite: Option<(&'a Code<'a>, Exits<'a>)>,
    loops: usize,
    labels: Vec<Lifetime>,
}

impl VisitMut for Walker<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let names = call.path.segments.iter();
        let path: Vec<_> = names.map(|name| name.ident.to_string()).collect();
        if !is_harmless(&path, call.tokens.clone()) {
            let combines = |name: &String| name.starts_with("select") || name.ends_with("join");
            self.flow.hidden = true;
            self.flow.hidden_await |=
                path.last().is_some_and(combines) || mentions(call.tokens.clone(), "await");
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (is_loop, label) = match expr {
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => return,
            Expr::Verbatim(_) | Expr::TryBlock(_) => return self.flow.hidden = true,
            Expr::Loop(expr) => (true, &expr.label),
            Expr::While(expr) => (true, &expr.label),
            Expr::ForLoop(expr) => (true, &expr.label),
            Expr::Block(expr) => (false, &expr.label),
            _ => (false, &None),
        };
        let outside = (self.loops, self.labels.len());
        self.loops += usize::from(is_loop);
        self.labels
            .extend(label.iter().map(|label| label.name.clone()));
        visit_mut::visit_expr_mut(self, expr);
        self.loops = outside.0;
        self.labels.truncate(outside.1);

        self.flow.leaves |= matches!(expr, Expr::Return(_) | Expr::Try(_));
        self.flow.awaits |= matches!(expr, Expr::Await(_));
        if let Some((code, exits)) = &self.rewrite {
            self.rewrite_exit(expr, code, exits);
        }
    }
}

impl Walker<'_> {
    fn rewrite_exit(&self, expr: &mut Expr, code: &Code, exits: &Exits) {
        let finish_with = |value: &mut Expr| *value = Expr::Verbatim(code.finish_early(value));
        let finish_before =
            |jump: &Expr| Expr::Verbatim(quote!(({ #CALL.finish_call(false); #jump })));
        match (&mut *expr, exits) {
            (Expr::Await(wait), _) => {
                *wait.base =
                    Expr::Verbatim(code.watch(wait.base.to_token_stream(), wait.await_token.span));
            }
            (_, Exits::Unchanged) => {}
            (Expr::Return(exit), Exits::Break(label)) => {
                let mut label = (*label).clone();
                (label.ident).set_span(label.ident.span().located_at(exit.return_token.span));
                *expr = Expr::Break(ExprBreak {
                    attrs: mem::take(&mut exit.attrs),
                    break_token: Token![break](exit.return_token.span),
                    label: Some(label),
                    expr: exit.expr.take().map(unlike_a_labelled_block),
                });
            }
            (Expr::Try(question), _) => {
                let span = at(&question.question_token);
                let private = code.private_at(span);
                let (attrs, operand) = (&question.attrs, &question.expr);
                let part = Ident::new("__part", Span::mixed_site().located_at(span));
                let residual = quote_spanned!(span=> #private::from_residual(#part));
                let leave = match exits {
                    Exits::Break(label) => quote!(break #label #residual),
                    _ => quote!({ #CALL.finish_call(true); return #residual }),
                };
                // In a tuple, the operand's parentheses or braces do not become unnecessary.
                *expr = Expr::Verbatim(quote_spanned! {span=>
                    #(#attrs)* (match #private::branch((#operand,)) {
                        #private::Branch::Continue(#part) => #part,
                        #private::Branch::Break(#part) => #leave,
                    })
                });
            }
            (Expr::Return(exit), Exits::Finish) => match &mut exit.expr {
                Some(value) => finish_with(value),
                None => *expr = finish_before(expr),
            },
            (Expr::Break(exit), Exits::Finish) if self.escapes(exit.label.as_ref()) => {
                match &mut exit.expr {
                    Some(value) => finish_with(value),
                    None => *expr = finish_before(expr),
                }
            }
            (Expr::Continue(exit), Exits::Finish) if self.escapes(exit.label.as_ref()) => {
                *expr = finish_before(expr);
            }
            _ => {}
        }
    }

    fn escapes(&self, label: Option<&Lifetime>) -> bool {
        label.map_or(self.loops == 0, |label| !self.labels.contains(label))
    }
}

/// The compiler warns that `break 'label { .. }` and `break 'label loop { .. }` are easy to misread.
fn unlike_a_labelled_block(mut value: Box<Expr>) -> Box<Expr> {
    if let Expr::Block(_) | Expr::Unsafe(_) | Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) =
        *value
    {
        *value = Expr::Verbatim(quote!((#value)));
    }
    value
}

/// Whether this is a well-known macro that neither returns nor awaits, with arguments that do not.
///
/// Without this list nearly every body would be nested, and an `assert!` in the method of a trait
/// that declares it `#[track_caller]` would blame the wrong line. A namesake that does return still
/// works, and its call counts as ok.
fn is_harmless(path: &[String], arguments: TokenStream) -> bool {
    const STANDARD: &str = "addr_of addr_of_mut assert assert_eq assert_ne cfg column concat dbg \
        debug_assert debug_assert_eq debug_assert_ne env eprint eprintln file format format_args \
        include_bytes include_str line matches module_path option_env panic pin print println \
        stringify thread_local todo unimplemented unreachable vec write writeln";
    // Only with their crate's name: a bare `error!` could well be the user's, and return.
    const LOGGING: &str = "trace debug info warn error";
    let (known, name) = match path {
        [name] => (STANDARD, name),
        [root, .., name] if matches!(&**root, "std" | "core" | "alloc") => (STANDARD, name),
        [root, name] if root == "log" || root == "tracing" => (LOGGING, name),
        _ => return false,
    };
    known.split(' ').any(|known| known == name) && !may_leave(arguments)
}

fn may_leave(tokens: TokenStream) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    (0..tokens.len()).any(|at| match &tokens[at..] {
        [Word(name), Punct(bang), Group(_), ..] if bang.as_char() == '!' => {
            !is_harmless(&[name.to_string()], TokenStream::new())
        }
        [Word(word), ..] => matches!(
            &*word.to_string(),
            "return" | "await" | "break" | "continue"
        ),
        // Where no operand precedes it, `?` is the sigil of a logging macro.
        [Punct(mark), ..] if mark.as_char() == '?' => match tokens[..at].last() {
            Some(Punct(before)) => !matches!(before.as_char(), ',' | '='),
            before => before.is_some(),
        },
        [Group(group), ..] => may_leave(group.stream()),
        _ => false,
    })
}

/// Whether `name` occurs as an identifier, or as an argument in a format string.
pub(super) fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        Word(ident) => ident == name,
        Group(group) => mentions(group.stream(), name),
        Literal(text) => {
            let text = text.to_string();
            text.contains(&format!("{{{name}}}")) || text.contains(&format!("{{{name}:"))
        }
        Punct(_) => false,
    })
}
