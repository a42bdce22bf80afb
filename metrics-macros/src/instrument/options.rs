//! The options of the attributes and the expression forms.

use std::fmt;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Expr, Ident, LitStr};

use super::{flow, validate};
use crate::entries::{self, Entry, Flag, Label, Reader};
use crate::errors::Errors;

/// Which of the three attributes it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Counted,
    Timed,
    Metered,
}

impl Kind {
    pub(super) fn named(name: &Ident) -> Option<Self> {
        let all = [Self::Counted, Self::Timed, Self::Metered];
        all.into_iter().find(|kind| *name == kind.to_string())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["counted", "timed", "metered"][*self as usize])
    }
}

impl ToTokens for Kind {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        Ident::new(&self.to_string(), Span::call_site()).to_tokens(tokens);
    }
}

/// Options keep their keys where an error may have to point at them.
pub(super) struct Options {
    pub(super) kind: Kind,
    pub(super) name: Option<LitStr>,
    pub(super) help: Option<LitStr>,
    pub(super) labels: Vec<Label>,
    pub(super) error_labels: Vec<Label>,
    pub(super) result_labels: Vec<Label>,
    pub(super) keep: Vec<Label>,
    pub(super) is_error: Option<(Ident, Expr)>,
    pub(super) max_series: Option<(Ident, usize)>,
    pub(super) expire_after: Option<(Ident, Expr)>,
    pub(super) windows: Flag,
    pub(super) future: Flag,
    pub(super) stream: Flag,
    pub(super) skip: Flag,
    runtime: Option<TokenStream>,
    /// The keys of `max_series` and `expire_after`, but not a block's, which may be meant for other
    /// functions.
    pub(super) own_limits: Vec<Ident>,
}

impl Options {
    pub(super) fn parse(kind: Kind, entries: Vec<Entry>, errors: &mut Errors) -> Self {
        let mut reader = Reader::new(entries, errors);
        let mut options = Self {
            kind,
            name: reader.name("name", "db.load"),
            help: reader.text("help", "Loads a row."),
            labels: reader.labels("labels", "table = table"),
            error_labels: reader.labels("error_labels", "kind"),
            result_labels: reader.labels("result_labels", "status = |reply| reply.status"),
            keep: reader.kept("keep", "order = order.id"),
            is_error: reader.expression("is_error", "a function of the result", "Option::is_none"),
            max_series: reader.max_series(),
            expire_after: reader.duration("expire_after"),
            windows: reader.flag("windows"),
            future: reader.flag("future"),
            stream: reader.flag("stream"),
            skip: reader.flag("skip"),
            runtime: reader.runtime(),
            own_limits: Vec::new(),
        };
        reader.finish();
        options
            .own_limits
            .extend(options.max_series.clone().map(|(key, _)| key));
        options
            .own_limits
            .extend(options.expire_after.clone().map(|(key, _)| key));
        validate::labels(&options, errors);
        options
    }

    /// Fills what a function left open from the options of its block.
    pub(super) fn inherit(&mut self, block: Self) {
        let own = self.labels.iter().chain(self.labels_of_result());
        let own: Vec<String> = own.map(Label::name).collect();
        for (labels, mut inherited) in [
            (&mut self.labels, block.labels),
            (&mut self.error_labels, block.error_labels),
            (&mut self.result_labels, block.result_labels),
        ] {
            inherited.retain(|label| !own.contains(&label.name()));
            labels.splice(..0, inherited);
        }
        // A counted function of a timed block has no slowest calls to keep values with.
        let mut kept = block.keep;
        kept.retain(|value| {
            self.kind != Kind::Counted && self.keep.iter().all(|own| own.name() != value.name())
        });
        self.keep.splice(..0, kept);
        self.name = self.name.take().or(block.name);
        self.help = self.help.take().or(block.help);
        self.is_error = self.is_error.take().or(block.is_error);
        self.max_series = self.max_series.take().or(block.max_series);
        self.expire_after = self.expire_after.take().or(block.expire_after);
        self.windows.0 = self.windows.0.take().or(block.windows.0);
        self.runtime = self.runtime.take().or(block.runtime);
    }

    pub(super) fn runtime(&self) -> TokenStream {
        (self.runtime.clone()).unwrap_or_else(entries::default_runtime)
    }

    /// The labels that are evaluated when the call starts.
    pub(super) fn labels_of_call(&self) -> impl Iterator<Item = &Label> {
        (self.labels.iter()).filter(|label| label.constant().is_none())
    }

    /// Those, and the values to keep.
    pub(super) fn values_of_call(&self) -> impl Iterator<Item = &Label> {
        self.labels_of_call().chain(&self.keep)
    }

    /// Whether one of those may use the variable `name`.
    pub(super) fn labels_mention(&self, name: &str) -> bool {
        (self.values_of_call()).any(|label| flow::mentions(label.expression(), name))
    }

    /// The labels that are evaluated when it ends.
    pub(super) fn labels_of_result(&self) -> impl Iterator<Item = &Label> {
        self.error_labels.iter().chain(&self.result_labels)
    }

    /// The keys of the labels that vary.
    pub(super) fn keys(&self) -> Vec<String> {
        let labels = self.labels_of_call().chain(self.labels_of_result());
        labels.map(Label::name).collect()
    }

    /// The key of an option that looks at the result, if there is one.
    pub(super) fn needs_result(&self) -> Option<&Ident> {
        let label = self.labels_of_result().next().map(|label| &label.key);
        self.is_error.as_ref().map(|(key, _)| key).or(label)
    }
}
