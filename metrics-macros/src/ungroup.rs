//! Removes the invisible groups that `macro_rules!` puts around its fragments.
//!
//! The compiler ignores such a group once a procedural macro has rebuilt it, which would turn
//! `$sum * 2` into `a + b * 2`. Without the group, syn prints the parentheses that are needed.

use std::mem;

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt, parse_quote};

pub(crate) struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        while let Expr::Group(group) = expr
            && group.attrs.is_empty()
        {
            *expr = mem::replace(&mut group.expr, Expr::PLACEHOLDER);
            // Out of its group, a `$block` around a lone expression has "unnecessary braces".
            if let Expr::Block(fragment) = expr
                && let [Stmt::Expr(_, None)] = fragment.block.stmts[..]
            {
                fragment.block.stmts.insert(0, parse_quote!(();));
            }
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}

pub(crate) fn expr(mut expr: Expr) -> Expr {
    Ungroup.visit_expr_mut(&mut expr);
    expr
}
