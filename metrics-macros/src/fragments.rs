//! Keeps the meaning of `macro_rules!` fragments, which arrive in invisible groups.
//!
//! The compiler ignores such a group once a procedural macro has rebuilt it, which would turn
//! `$sum * 2` into `a + b * 2`. So each one is spelled out: by `prepare` where syn would overlook
//! it, and by `Ungroup` where syn has a node for it. The input of a macro call is never rebuilt.

use std::mem;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, Path, PathArguments, Stmt, Type, parse_quote, parse2};

/// Spells out the statements, patterns and paths among `tokens`.
pub(crate) fn prepare(tokens: TokenStream) -> TokenStream {
    if !has_fragment(tokens.clone()) {
        return tokens;
    }
    let trees: Vec<_> = tokens.into_iter().collect();
    let prepared = (0..trees.len()).map(|at| match (&trees[..at], &trees[at]) {
        (before, TokenTree::Group(group)) if group.delimiter() == Delimiter::None => {
            spell_out(before, group, &trees[at + 1..])
        }
        (before, TokenTree::Group(inner)) if !is_macro_input(before) => {
            group(inner.delimiter(), inner.span(), prepare(inner.stream()))
        }
        (_, other) => other.to_token_stream(),
    });
    prepared.collect()
}

fn has_fragment(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| {
        matches!(token, TokenTree::Group(group)
            if group.delimiter() == Delimiter::None || has_fragment(group.stream()))
    })
}

/// Whether the group after `before` belongs to a macro or an attribute.
fn is_macro_input(before: &[TokenTree]) -> bool {
    before.last().is_some_and(|last| is(last, "#!"))
        || matches!(before, [.., TokenTree::Ident(word), _, _] if word == "macro_rules")
}

/// A fragment does not say of what kind it is, so its content and its neighbours have to.
fn spell_out(before: &[TokenTree], fragment: &Group, after: &[TokenTree]) -> TokenStream {
    let content = prepare(fragment.stream());
    let statements = syn::Block::parse_within.parse2(quote!(#content;));
    let is_compound_pattern = match Pat::parse_multi_with_leading_vert.parse2(content.clone()) {
        Ok(Pat::Or(_)) => true,
        Ok(Pat::Range(_) | Pat::Ident(_)) => before.last().is_some_and(|last| is(last, "&")),
        _ => false,
    };
    let invisible = |content| group(Delimiter::None, fragment.span(), content);
    match statements.as_deref() {
        Ok([Stmt::Local(_), ..]) if after.first().is_some_and(|next| is(next, ";")) => content,
        Ok([local @ Stmt::Local(_), ..]) => local.to_token_stream(),
        Ok([Stmt::Expr(..) | Stmt::Macro(_)]) if lacks_semicolon(before, after) => {
            quote!(#content;)
        }
        _ if is_compound_pattern => quote!((#content)),
        _ => invisible(parse2(content.clone()).map_or(content, with_turbofish)),
    }
}

/// Whether a fragment stands between statements, where a `$statement` needs no semicolon.
fn lacks_semicolon(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let starts = |token: &TokenTree| match token {
        TokenTree::Ident(word) => word != "as",
        other => matches!(other, TokenTree::Literal(_)) || is_group(other, Delimiter::None),
    };
    let is_arm = after
        .windows(2)
        .any(|pair| is(&pair[0], "=") && is(&pair[1], ">"));
    let earlier = before
        .iter()
        .rfind(|token| !is_group(token, Delimiter::None));
    earlier.is_none_or(|last| is(last, ";") || is_group(last, Delimiter::Brace))
        && after.first().is_some_and(starts)
        && !is_arm
}

/// `Wrapper::<u8>` means the same as `Wrapper<u8>`, and does so in a pattern too.
fn with_turbofish(mut path: Path) -> TokenStream {
    for segment in &mut path.segments {
        if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
            arguments.colon2_token.get_or_insert_default();
        }
    }
    path.into_token_stream()
}

fn is(token: &TokenTree, marks: &str) -> bool {
    matches!(token, TokenTree::Punct(mark) if marks.contains(mark.as_char()))
}

fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

pub(crate) fn group(delimiter: Delimiter, span: Span, content: TokenStream) -> TokenStream {
    let mut group = Group::new(delimiter, content);
    group.set_span(span);
    group.into_token_stream()
}

/// Spells out expressions and types. syn prints the parentheses that an expression needs.
pub(crate) struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        while let Expr::Group(group) = expr
            && group.attrs.is_empty()
        {
            *expr = mem::replace(&mut group.expr, Expr::PLACEHOLDER);
            // Out of its group, a `$block` around a lone expression has "unnecessary braces".
            // The braces of a const parameter, as in `[u8; { N }]`, may hold nothing else.
            if let Expr::Block(fragment) = expr
                && let [Stmt::Expr(lone, None)] = &fragment.block.stmts[..]
                && !quote!(#lone)
                    .to_string()
                    .chars()
                    .all(|c| c.is_uppercase() || c == '_')
            {
                fragment.block.stmts.insert(0, parse_quote!(();));
            }
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Group(fragment) = ty {
            *ty = match &*fragment.elem {
                // These could take a `+` from what follows, or lose one to what precedes.
                inner @ (Type::TraitObject(_) | Type::ImplTrait(_) | Type::Reference(_)) => {
                    parse_quote!((#inner))
                }
                inner => inner.clone(),
            };
        }
    }
}

pub(crate) fn expr(mut expr: Expr) -> Expr {
    Ungroup.visit_expr_mut(&mut expr);
    expr
}
