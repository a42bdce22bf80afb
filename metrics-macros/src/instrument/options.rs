//! The options of the attributes and the expression forms.

use std::fmt;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Expr, Ident, LitStr};

use super::flow::{self, Flow};
use crate::entries::{self, Entry, Label, Reader};
use crate::errors::Errors;

/// How much is measured.
#[derive(Clone, Copy)]
pub(crate) enum Depth {
    Counted,
    Timed,
    Metered,
}

impl Depth {
    pub(super) const ALL: [Self; 3] = [Self::Counted, Self::Timed, Self::Metered];
}

impl fmt::Display for Depth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Counted => "counted",
            Self::Timed => "timed",
            Self::Metered => "metered",
        })
    }
}

/// Options keep their keys where an error may have to point at them.
pub(super) struct Options {
    pub(super) depth: Depth,
    pub(super) name: Option<LitStr>,
    pub(super) help: Option<LitStr>,
    pub(super) labels: Vec<Label>,
    pub(super) error_labels: Vec<Label>,
    pub(super) result_labels: Vec<Label>,
    pub(super) is_error: Option<(Ident, Expr)>,
    pub(super) max_series: Option<(Ident, usize)>,
    pub(super) windows: Option<(Ident, bool)>,
    pub(super) future: Option<(Ident, bool)>,
    pub(super) skip: Option<(Ident, bool)>,
    runtime: Option<TokenStream>,
    /// Whether `max_series` came from the `impl` block, where it may be meant for other methods.
    inherited_limit: bool,
}

impl Options {
    pub(super) fn parse(depth: Depth, entries: Vec<Entry>, errors: &mut Errors) -> Self {
        let mut reader = Reader::new(entries, errors);
        let function = |expr: &Expr| entries::literal(expr).is_none().then(|| expr.clone());
        let options = Self {
            depth,
            name: reader.name("name", "db.load"),
            help: reader.text("help", "Loads a row."),
            labels: reader.labels("labels", "table = table"),
            error_labels: reader.labels("error_labels", "kind"),
            result_labels: reader.labels("result_labels", "status = |reply| reply.status"),
            is_error: reader.value(
                "is_error",
                "a function of the result",
                "Option::is_none",
                function,
            ),
            max_series: reader.max_series(),
            windows: reader.flag("windows"),
            future: reader.flag("future"),
            skip: reader.flag("skip"),
            runtime: reader.runtime(),
            inherited_limit: false,
        };
        reader.finish();
        options.check_labels(errors);
        options
    }

    fn check_labels(&self, errors: &mut Errors) {
        for value in self.labels.iter().filter_map(|label| label.value.as_ref()) {
            let flow = Flow::of_expr(&mut value.clone());
            if flow.leaves || flow.awaits {
                let message = "a label must not change what the function does; \
                               compute it without `?`, `return` and `.await`";
                errors.at(value, message);
            }
        }
        for label in self.labels_of_result() {
            if let Some(value) = label.value.as_ref().and_then(entries::literal) {
                errors.at(
                    value,
                    "expected a function here; a constant label goes in `labels(...)`",
                );
            }
        }
    }

    pub(super) fn check_max_series(&self, errors: &mut Errors) {
        if let Some((key, _)) = &self.max_series
            && !self.inherited_limit
            && self
                .labels_of_call()
                .chain(self.labels_of_result())
                .next()
                .is_none()
        {
            let message = "`max_series` caps labels that vary, and there are none; \
                           remove it, or add one as in `labels(table = table)`";
            errors.at(key, message);
        }
    }

    /// Fills what a method left open from the options of its `impl` block.
    pub(super) fn inherit(&mut self, block: Self) {
        let own = self.labels.iter().chain(self.labels_of_result());
        let own: Vec<String> = own.map(Label::name).collect();
        for (labels, inherited) in [
            (&mut self.labels, block.labels),
            (&mut self.error_labels, block.error_labels),
            (&mut self.result_labels, block.result_labels),
        ] {
            labels.splice(
                ..0,
                inherited
                    .into_iter()
                    .filter(|label| !own.contains(&label.name())),
            );
        }
        self.inherited_limit = self.max_series.is_none();
        self.name = self.name.take().or(block.name);
        self.help = self.help.take().or(block.help);
        self.is_error = self.is_error.take().or(block.is_error);
        self.max_series = self.max_series.take().or(block.max_series);
        self.windows = self.windows.take().or(block.windows);
        self.runtime = self.runtime.take().or(block.runtime);
    }

    pub(super) fn skips(&self) -> bool {
        matches!(self.skip, Some((_, true)))
    }

    pub(super) fn runtime(&self) -> TokenStream {
        self.runtime
            .clone()
            .unwrap_or_else(entries::default_runtime)
    }

    /// The labels that are evaluated when the call starts.
    pub(super) fn labels_of_call(&self) -> impl Iterator<Item = &Label> {
        self.labels
            .iter()
            .filter(|label| label.constant().is_none())
    }

    /// Whether one of those may use the variable `name`.
    pub(super) fn labels_mention(&self, name: &str) -> bool {
        self.labels_of_call().any(|label| match &label.value {
            Some(value) => flow::mentions(value.to_token_stream(), name),
            None => label.key == name,
        })
    }

    /// The labels that are evaluated when it ends.
    pub(super) fn labels_of_result(&self) -> impl Iterator<Item = &Label> {
        self.error_labels.iter().chain(&self.result_labels)
    }

    /// The key of an option that looks at the result, if there is one.
    pub(super) fn needs_result(&self) -> Option<&Ident> {
        let labels = self.labels_of_result().map(|label| &label.key);
        self.is_error
            .iter()
            .map(|(key, _)| key)
            .chain(labels)
            .next()
    }
}
