//! What a metric struct declares, checked.

use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DataStruct, DeriveInput, Expr, Fields, Ident, LitStr, Type};

use crate::entries::{self, Label, Reader};
use crate::errors::Errors;
use crate::names;

pub(super) struct Struct<'a> {
    pub(super) input: &'a DeriveInput,
    pub(super) runtime: TokenStream,
    pub(super) group: Option<LitStr>,
    pub(super) fields: Vec<Field<'a>>,
}

pub(super) struct Field<'a> {
    pub(super) ident: &'a Ident,
    pub(super) ty: &'a Type,
    pub(super) name: LitStr,
    pub(super) help: Option<String>,
    pub(super) unit: Option<LitStr>,
    pub(super) keys: Vec<Label>,
    pub(super) constants: Constants,
    pub(super) max_series: Option<usize>,
    /// Each is named as the method of `Spec` that takes it.
    pub(super) durations: Vec<(Ident, Expr)>,
    pub(super) switches: Vec<Ident>,
}

type Constants = BTreeMap<String, String>;

impl<'a> Struct<'a> {
    pub(super) fn parse(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        refuse(
            &input.attrs,
            "metric",
            "`#[metric]` goes on a field; write `#[metrics]` here",
            errors,
        );
        let entries = entries::of_attributes(&input.attrs, "metrics", errors);
        let mut options = Reader::new(entries, errors);
        let group = options.name("group", "cache");
        let labels = options.labels("labels", "region = \"eu\"");
        let runtime = options.runtime().unwrap_or_else(entries::default_runtime);
        options.finish();

        let mut constants = Constants::new();
        for label in split(labels, &mut constants, errors) {
            let key = &label.key;
            errors.at(
                key,
                format!("a label of the whole struct needs a value, as in `{key} = \"eu\"`"),
            );
        }
        if !input.generics.params.is_empty() {
            let message = "a metric struct cannot be generic, because `global()` keeps it in a \
                           static; remove the parameters";
            errors.at(&input.generics, message);
        }
        let fields: Vec<_> = match &input.data {
            Data::Struct(DataStruct {
                fields: Fields::Named(fields),
                ..
            }) => fields
                .named
                .iter()
                .filter_map(|field| Field::parse(field, &constants, errors))
                .collect(),
            _ => {
                let message = "`Metrics` names each metric after its field; \
                               use a struct with named fields, as in `struct Cache { hits: Counter }`";
                errors.at(&input.ident, message);
                Vec::new()
            }
        };
        refuse_duplicates(&fields, errors);
        Self {
            input,
            runtime,
            group,
            fields,
        }
    }
}

impl<'a> Field<'a> {
    fn parse(field: &'a syn::Field, shared: &Constants, errors: &mut Errors) -> Option<Self> {
        let ident = field.ident.as_ref()?;
        refuse(
            &field.attrs,
            "metrics",
            "`#[metrics]` goes on the struct; write `#[metric]` here",
            errors,
        );
        let entries = entries::of_attributes(&field.attrs, "metric", errors);
        let mut options = Reader::new(entries, errors);
        let name = options.name("name", "hits");
        let help = options.text("help", "Lookups served.");
        let unit = options.text("unit", "bytes");
        let labels = options.labels("labels", "topic, region = \"eu\"");
        let max_series = options.max_series();
        let durations: Vec<_> = ["interval", "span", "expire_after"]
            .into_iter()
            .filter_map(|key| options.duration(key))
            .collect();
        let switches = ["windows", "response_time"]
            .into_iter()
            .filter_map(|key| options.flag(key).on().cloned())
            .collect();
        options.finish();

        let mut constants = shared.clone();
        let keys = split(labels, &mut constants, errors);
        for label in keys
            .iter()
            .filter(|label| shared.contains_key(&label.name()))
        {
            let key = &label.key;
            errors.at(
                key,
                format!("the struct already has a label `{key}`; rename one"),
            );
        }
        if keys.is_empty() {
            let expiry = durations
                .iter()
                .map(|(key, _)| key)
                .filter(|key| *key == "expire_after");
            for key in max_series.iter().map(|(key, _)| key).chain(expiry) {
                let message =
                    format!("`{key}` is for a `Family`; name its label, as in `labels(topic)`");
                errors.at(key, message);
            }
        }
        Some(Self {
            ident,
            ty: &field.ty,
            name: name.unwrap_or_else(|| LitStr::new(&ident.unraw().to_string(), ident.span())),
            help: help
                .map(|help| help.value())
                .or_else(|| names::description(&field.attrs)),
            unit,
            keys,
            constants,
            max_series: max_series.map(|(_, limit)| limit),
            durations,
            switches,
        })
    }

    /// Where a wrong number of label keys is reported.
    pub(super) fn keys_span(&self) -> Span {
        self.keys
            .first()
            .map_or(self.ident, |label| &label.key)
            .span()
    }
}

/// Adds the labels that have a value to `constants`, and returns the bare keys.
fn split(labels: Vec<Label>, constants: &mut Constants, errors: &mut Errors) -> Vec<Label> {
    for sign in labels.iter().filter_map(|label| label.display) {
        errors.at(sign, "`%` is for the labels of a call; remove it");
    }
    let (keys, valued): (Vec<_>, Vec<_>) =
        labels.into_iter().partition(|label| label.value.is_none());
    for label in valued {
        if let Some(value) = label.constant() {
            constants.insert(label.name(), value);
        } else {
            let message = "a constant label takes a string, integer or boolean literal; \
                           for a value known at run time, register in `group.keyed(key, value)`";
            errors.at(&label.value, message);
        }
    }
    keys
}

fn refuse(attrs: &[Attribute], name: &str, message: &str, errors: &mut Errors) {
    for attr in attrs.iter().filter(|attr| attr.path().is_ident(name)) {
        errors.at(attr.path(), message);
    }
}

fn refuse_duplicates(fields: &[Field], errors: &mut Errors) {
    for (index, field) in fields.iter().enumerate() {
        let name = field.name.value();
        let same =
            |other: &&Field| other.name.value() == name && other.constants == field.constants;
        if let Some(Field { ident: first, .. }) = fields[..index].iter().find(same) {
            let message = format!(
                "the field `{first}` already has the name \"{name}\"; \
                 rename one, or tell them apart with constant labels"
            );
            errors.at(&field.name, message);
        }
    }
}
