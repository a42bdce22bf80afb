//! The annotated item.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{AttrStyle, Attribute, Block, ItemImpl, Signature, Stmt, Token, Visibility, token};

use super::Depth;
use super::flow::mentions;
use crate::errors::Errors;
use crate::ungroup::Ungroup;

pub(super) enum Item {
    Function(Box<Function>),
    Impl(Box<ItemImpl>),
    /// With the span of its keyword.
    Other(Option<Span>),
}

impl Item {
    pub(super) fn parse(tokens: TokenStream) -> Self {
        if let Ok(function) = syn::parse2(tokens.clone()) {
            return Self::Function(function);
        }
        if let Ok(mut block) = syn::parse2::<Box<ItemImpl>>(tokens.clone()) {
            Ungroup.visit_item_impl_mut(&mut block);
            return Self::Impl(block);
        }
        let keyword = |input: ParseStream| {
            input.call(Attribute::parse_outer)?;
            input.parse::<Visibility>()?;
            Ok(input
                .parse::<TokenStream>()?
                .into_iter()
                .next()
                .map(|token| token.span()))
        };
        Self::Other(keyword.parse2(tokens).ok().flatten())
    }
}

/// A free function, a method, or a method of a trait.
#[derive(Clone)]
pub(super) struct Function {
    /// Outer and inner ones.
    pub(super) attrs: Vec<Attribute>,
    vis: Visibility,
    defaultness: Option<Token![default]>,
    pub(super) sig: Signature,
    /// Has the user's braces, whose span decides the edition by which temporaries are dropped.
    pub(super) body: Block,
    /// Stands in for the body of a trait's required method.
    semicolon: Option<Token![;]>,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut attrs = input.call(Attribute::parse_outer)?;
        let (vis, defaultness, sig) = (input.parse()?, input.parse()?, input.parse()?);
        let semicolon: Option<Token![;]> = input.parse()?;
        let mut body = Block {
            brace_token: token::Brace::default(),
            stmts: Vec::new(),
        };
        if semicolon.is_none() {
            let content;
            body.brace_token = syn::braced!(content in input);
            attrs.extend(content.call(Attribute::parse_inner)?);
            // A half-typed body, or syntax newer than syn, is passed on unread.
            let tokens: TokenStream = content.parse()?;
            body.stmts = Block::parse_within
                .parse2(tokens.clone())
                .unwrap_or_else(|_| vec![verbatim(tokens)]);
            Ungroup.visit_block_mut(&mut body);
        }
        Ok(Self {
            attrs,
            vis,
            defaultness,
            sig,
            body,
            semicolon,
        })
    }
}

fn verbatim(tokens: TokenStream) -> Stmt {
    Stmt::Expr(syn::Expr::Verbatim(tokens), None)
}

impl Function {
    pub(super) fn check(&self, depth: Depth, errors: &mut Errors) {
        if let Some(keyword) = &self.sig.constness {
            let message = format!(
                "a `const fn` may run at compile time, where nothing can be recorded; \
                 remove `const` or `#[{depth}]`"
            );
            errors.at(keyword, message);
        } else if let Some(semicolon) = &self.semicolon {
            let message = format!(
                "this function has no body to measure; put `#[{depth}]` on its implementations"
            );
            errors.at(semicolon, message);
        }
    }

    pub(super) fn tracks_caller(&self) -> bool {
        // A trait passes the attribute on to its implementations, unseen. `Index` and `IndexMut`
        // do, and a body that asks for its caller counts on it.
        let indexes = (self.sig.ident == "index" || self.sig.ident == "index_mut")
            && self.sig.receiver().is_some()
            && self.sig.inputs.len() == 2;
        let asks = ["Location", "caller"]
            .iter()
            .all(|word| mentions(self.body.to_token_stream(), word));
        let inherits = indexes || asks;
        self.sig.asyncness.is_none() && (inherits || self.has_attribute("track_caller"))
    }

    /// Whether it may implement a method that a trait declares `#[track_caller]`.
    pub(super) fn may_inherit_caller(&self) -> bool {
        self.sig.asyncness.is_none() && matches!(self.vis, Visibility::Inherited)
    }

    pub(super) fn has_attribute(&self, name: &str) -> bool {
        self.attrs.iter().any(|attr| attr.path().is_ident(name))
    }

    /// Where an error about the returned value belongs.
    pub(super) fn tail(&self) -> Span {
        let end = || self.body.brace_token.span.close();
        self.body.stmts.last().map_or_else(end, Spanned::span)
    }

    /// The last name in the path of each attribute that may be a macro.
    pub(super) fn macros(&self) -> impl Iterator<Item = &Ident> {
        const INERT: &str = "allow cfg clippy cold deny deprecated diagnostic doc expect forbid \
            inline must_use rustfmt target_feature track_caller warn";
        self.attrs.iter().filter_map(|attr| {
            let path = &attr.path().segments;
            let (first, last) = (&path.first()?.ident, &path.last()?.ident);
            INERT.split(' ').all(|name| first != name).then_some(last)
        })
    }

    /// The function with other statements between its braces.
    pub(super) fn with_statements(&self, statements: TokenStream) -> TokenStream {
        let Self {
            vis,
            defaultness,
            sig,
            ..
        } = self;
        let (outer, inner): (Vec<_>, Vec<_>) = self
            .attrs
            .iter()
            .partition(|attr| matches!(attr.style, AttrStyle::Outer));
        let mut body = Group::new(Delimiter::Brace, quote!(#(#inner)* #statements));
        body.set_span(self.body.brace_token.span.join());
        let body = self
            .semicolon
            .map_or(TokenTree::from(body).into(), ToTokens::into_token_stream);
        quote!(#(#outer)* #vis #defaultness #sig #body)
    }

    /// The function with `prologue` ahead of its own statements.
    pub(super) fn with_prologue(&self, prologue: TokenStream) -> TokenStream {
        let (body, statements) = (&self.body, &self.body.stmts);
        // Braces keep the body's items from coming after a statement, but are linted around a
        // lone expression.
        let has_items = statements.iter().any(|each| matches!(each, Stmt::Item(_)));
        if has_items && statements.len() > 1 && !prologue.is_empty() {
            self.with_statements(quote!(#prologue #body))
        } else {
            self.with_statements(quote!(#prologue #(#statements)*))
        }
    }
}
