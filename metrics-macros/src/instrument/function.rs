//! The annotated function.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    AttrStyle, Attribute, Block, Expr, ReturnType, Signature, Stmt, Token, Type, Visibility,
};

use super::shape::bare;
use crate::fragments::{self, Ungroup};

/// A free function, a method, or a method of a trait.
#[derive(Clone)]
pub(super) struct Function {
    /// Outer and inner ones.
    pub(super) attrs: Vec<Attribute>,
    pub(super) vis: Visibility,
    defaultness: Option<Token![default]>,
    pub(super) sig: Signature,
    /// Has the user's braces, whose span decides the edition by which temporaries are dropped.
    pub(super) body: Block,
    /// Stands in for the body of a trait's required method.
    pub(super) semicolon: Option<TokenTree>,
    /// The author's own tokens, which are quicker to emit and exact, while they are still true.
    pub(super) written: Option<TokenStream>,
    pub(super) written_body: Option<TokenStream>,
}

impl Function {
    pub(super) fn parse(item: &TokenStream) -> Option<Self> {
        let mut head: Vec<_> = item.clone().into_iter().collect();
        let (braces, semicolon) = loop {
            match head.pop()? {
                TokenTree::Group(end) if end.delimiter() == Delimiter::None => {
                    head.extend(end.stream())
                }
                TokenTree::Group(end) => break (end, None),
                end => break (Group::new(Delimiter::Brace, quote!()), Some(end)),
            }
        };
        let parse_head = |input: ParseStream| {
            let attrs = input.call(Attribute::parse_outer)?;
            Ok((attrs, input.parse()?, input.parse()?, input.parse()?))
        };
        let head = fragments::prepare(head.into_iter().collect());
        let (mut attrs, vis, defaultness, mut sig) = parse_head.parse2(head).ok()?;
        let (inner, stmts) = parse_body(braces.stream());
        let written_body = inner.is_empty().then(|| braces.stream());
        let brace_token = syn::token::Brace(braces.span());
        let mut body = Block { brace_token, stmts };
        attrs.extend(inner);
        (attrs.iter_mut()).for_each(|attr| Ungroup.visit_attribute_mut(attr));
        Ungroup.visit_signature_mut(&mut sig);
        Ungroup.visit_block_mut(&mut body);
        Some(Self {
            attrs,
            vis,
            defaultness,
            sig,
            body,
            semicolon,
            written: Some(item.clone()),
            written_body,
        })
    }

    pub(super) fn is_async(&self) -> bool {
        self.sig.asyncness.is_some()
    }

    /// The return type, if one is written.
    pub(super) fn returned(&self) -> Option<&Type> {
        match &self.sig.output {
            ReturnType::Type(_, ty) => Some(bare(ty)),
            ReturnType::Default => None,
        }
    }

    pub(super) fn has_attribute(&self, name: &str) -> bool {
        self.attrs.iter().any(|attr| attr.path().is_ident(name))
    }

    /// The last name in the path of each attribute that may be a macro.
    pub(super) fn macros(&self) -> impl Iterator<Item = &Ident> {
        const BUILT_IN: &str = "allow cfg clippy cold deny deprecated diagnostic doc expect forbid \
            inline must_use rustfmt target_feature track_caller warn";
        self.attrs.iter().filter_map(|attr| {
            let path = &attr.path().segments;
            let (first, last) = (&path.first()?.ident, &path.last()?.ident);
            BUILT_IN
                .split(' ')
                .all(|name| first != name)
                .then_some(last)
        })
    }

    /// Where an error about the returned value belongs.
    pub(super) fn tail(&self) -> Span {
        let end = || self.body.brace_token.span.close();
        self.body.stmts.last().map_or_else(end, Spanned::span)
    }

    /// The body, to be changed.
    pub(super) fn rewrite(&mut self) -> &mut Block {
        self.written_body = None;
        &mut self.body
    }

    fn statements(&self) -> TokenStream {
        let statements = &self.body.stmts;
        (self.written_body.clone()).unwrap_or_else(|| quote!(#(#statements)*))
    }

    /// The body, in its braces.
    pub(super) fn block(&self) -> TokenStream {
        self.braced(self.statements())
    }

    fn braced(&self, content: TokenStream) -> TokenStream {
        fragments::group(Delimiter::Brace, self.body.brace_token.span.join(), content)
    }

    pub(super) fn as_written(&self) -> TokenStream {
        (self.written.clone()).unwrap_or_else(|| self.with_prologue(quote!()))
    }

    /// The function with other statements between its braces.
    pub(super) fn with_statements(&self, statements: TokenStream) -> TokenStream {
        let (vis, defaultness, sig) = (&self.vis, &self.defaultness, &self.sig);
        let is_outer = |attr: &&Attribute| matches!(attr.style, AttrStyle::Outer);
        let (outer, inner): (Vec<_>, Vec<_>) = self.attrs.iter().partition(is_outer);
        let body = match &self.semicolon {
            Some(semicolon) => semicolon.to_token_stream(),
            None => self.braced(quote!(#(#inner)* #statements)),
        };
        quote!(#(#outer)* #vis #defaultness #sig #body)
    }

    /// The function with `prologue` ahead of its own statements.
    pub(super) fn with_prologue(&self, mut prologue: TokenStream) -> TokenStream {
        // Braces keep the body's items from coming after a statement, but are linted around a
        // lone expression.
        let statements = &self.body.stmts;
        let has_items = statements.iter().any(|each| matches!(each, Stmt::Item(_)));
        let needs_braces = has_items && statements.len() > 1 && !prologue.is_empty();
        prologue.extend([if needs_braces {
            self.block()
        } else {
            self.statements()
        }]);
        self.with_statements(prologue)
    }
}

/// A half-typed body, or syntax newer than syn, is passed on unread.
fn parse_body(tokens: TokenStream) -> (Vec<Attribute>, Vec<Stmt>) {
    let parse =
        |input: ParseStream| Ok((Attribute::parse_inner(input)?, Block::parse_within(input)?));
    let unread = |input: ParseStream| {
        let attrs = Attribute::parse_inner(input)?;
        Ok((
            attrs,
            vec![Stmt::Expr(Expr::Verbatim(input.parse()?), None)],
        ))
    };
    let parsed = parse.parse2(fragments::prepare(tokens.clone()));
    parsed
        .or_else(|_| unread.parse2(tokens))
        .unwrap_or_default()
}
