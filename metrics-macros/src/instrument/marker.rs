//! The attribute by which a block passes its options on to one of its functions.

use proc_macro2::{Ident, Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, LitBool, LitStr, parse_quote_spanned};

use super::flow::mentions;
use super::function::Function;
use super::options::{Kind, Options};
use crate::entries::{self, Label};
use crate::errors::Errors;

#[derive(Clone)]
pub(super) struct Marker {
    pub(super) kind: Kind,
    /// The path from the block down to the function, with a dot after each segment.
    pub(super) within: String,
    /// Whether `error_labels` applies.
    pub(super) is_fallible: bool,
    pub(super) args: TokenStream,
}

impl Parse for Marker {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let kind = Kind::named(&input.parse::<Ident>()?);
        Ok(Self {
            kind: kind.ok_or_else(|| input.error("this attribute is internal to metertree"))?,
            within: input.parse::<LitStr>()?.value(),
            is_fallible: input.parse::<LitBool>()?.value,
            args: input.parse()?,
        })
    }
}

impl Marker {
    /// With the function's `span`, the marker has the function's line. By the name `instrument`,
    /// mockall knows not to copy it to a mock.
    pub(super) fn attribute(self, runtime: &TokenStream, span: Span) -> Attribute {
        let Self {
            kind,
            within,
            is_fallible,
            args,
        } = self;
        parse_quote_spanned!(span=> #[#runtime::__private::instrument(#kind #within #is_fallible #args)])
    }

    pub(super) fn is(attr: &Attribute) -> bool {
        let names = attr.path().segments.iter().rev().take(2);
        (names.map(|name| name.ident.to_string())).eq(["instrument", "__private"])
    }

    /// Removes the function's first marker, if it is `wanted`.
    pub(super) fn take(function: &mut Function, wanted: impl Fn(&Self) -> bool) -> Option<Self> {
        let position = function.attrs.iter().position(Self::is)?;
        let marker = function.attrs[position].parse_args().ok().filter(wanted)?;
        function.attrs.remove(position);
        function.written = None;
        Some(marker)
    }

    /// The options for this function. Markers come outermost first, and that of an inner block
    /// overrides this one. A second attribute on the same block stacks instead.
    pub(super) fn resolve(mut self, function: &mut Function) -> syn::Result<Options> {
        let mut options = self.options_for(function)?;
        while let Some(inner) = Self::take(function, |next| next.within.len() < self.within.len()) {
            let outer = std::mem::replace(&mut options, inner.options_for(function)?);
            options.inherit(outer);
            self = inner;
        }
        Ok(options)
    }

    /// The block's options, without those that cannot apply to this function.
    fn options_for(&self, function: &Function) -> syn::Result<Options> {
        // The block has already reported what is wrong with them.
        let entries = entries::parse(self.args.clone())?;
        let mut options = Options::parse(self.kind, entries, &mut Errors::default());
        options.own_limits.clear();
        if let Some(prefix) = &mut options.name {
            let name = format!(
                "{}.{}{}",
                prefix.value(),
                self.within,
                function.sig.ident.unraw()
            );
            *prefix = LitStr::new(&name, prefix.span());
        }
        if function.sig.receiver().is_none() {
            let applies = |label: &Label| !mentions(label.expression(), "self");
            options.labels.retain(applies);
            options.keep.retain(applies);
        }
        if !self.is_fallible {
            options.error_labels.clear();
        }
        Ok(options)
    }
}
