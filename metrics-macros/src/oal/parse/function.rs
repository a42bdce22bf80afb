//! The function that ends a statement, and its arguments.

use quote::quote;
use syn::parse::ParseStream;
use syn::{Error, Ident, Result, Token};

use super::condition;
use crate::oal::model::{Condition, Field, Function, Literal, Number, Sample};

const DEFAULT_LABELS: u32 = 50;
const MAX_LABELS: u32 = 1000;
const MAX_HISTOGRAM_STEPS: u32 = 1000;

const SIGNATURES: [&str; 17] = [
    "count()",
    "cpm()",
    "sum()",
    "longAvg()",
    "doubleAvg()",
    "max()",
    "maxDouble()",
    "min()",
    "minDouble()",
    "percent(condition)",
    "rate(condition, condition)",
    "apdex(name, status)",
    "percentile(precision)",
    "percentile2(precision)",
    "histogram(step, steps)",
    "labelCount(label[, max])",
    "labelAvg(label, value[, max])",
];

/// `from` is the field named in `from(..)`; `Source.*` gives none.
pub(super) fn parse(name: &Ident, mut from: Option<Field>, input: ParseStream) -> Result<Function> {
    let text = name.to_string();
    let call = format!("{text}(");
    let signature = SIGNATURES
        .iter()
        .find(|signature| signature.starts_with(&call));
    let mut arguments = Arguments {
        name,
        signature: signature.unwrap_or(&""),
        input,
        first: true,
    };
    let mut value = || {
        let message = format!("`{name}` needs a value: write `from(Source.field)`");
        from.take().ok_or_else(|| Error::new(name.span(), message))
    };
    let (sample, variant) = match text.as_str() {
        "count" => (Sample::Count, quote!(Count)),
        "cpm" => (Sample::Count, quote!(Cpm)),
        "sum" => (Sample::Integer(value()?), quote!(Sum)),
        "longAvg" => (Sample::Integer(value()?), quote!(LongAvg)),
        "doubleAvg" => (Sample::Float(value()?), quote!(DoubleAvg)),
        "max" => (Sample::Integer(value()?), quote!(Max)),
        "maxDouble" => (Sample::Float(value()?), quote!(MaxDouble)),
        "min" => (Sample::Integer(value()?), quote!(Min)),
        "minDouble" => (Sample::Float(value()?), quote!(MinDouble)),
        "percent" => (Sample::Percent(arguments.condition()?), quote!(Percent)),
        "rate" => {
            let sample = Sample::Rate(arguments.condition()?, arguments.condition()?);
            (sample, quote!(Rate))
        }
        "apdex" => {
            let sample = Sample::Apdex(value()?, arguments.field()?, arguments.field()?);
            (sample, quote!(Apdex))
        }
        "percentile" | "percentile2" => {
            let sample = Sample::Integer(value()?);
            let precision = arguments.number(u32::MAX)?;
            (sample, quote!(Percentile { precision: #precision }))
        }
        "histogram" => {
            let sample = Sample::Integer(value()?);
            let step = arguments.number(u32::MAX)?;
            let steps = arguments.number(MAX_HISTOGRAM_STEPS)?;
            (sample, quote!(Histogram { step: #step, steps: #steps }))
        }
        "labelCount" => {
            let sample = Sample::Labelled(arguments.field()?, None);
            let max = arguments.max_labels()?;
            (sample, quote!(LabelCount { max_labels: #max }))
        }
        "labelAvg" => {
            let sample = Sample::Labelled(arguments.field()?, Some(arguments.field()?));
            let max = arguments.max_labels()?;
            (sample, quote!(LabelAvg { max_labels: #max }))
        }
        _ => {
            let known =
                SIGNATURES.map(|signature| signature.split('(').next().unwrap_or(signature));
            let message = format!(
                "unknown function `{name}`; the functions are {}",
                known.join(", ")
            );
            return Err(Error::new(name.span(), message));
        }
    };
    if input.is_empty() {
        Ok(Function {
            variant,
            sample,
            unused: from,
        })
    } else {
        Err(input.error(format!("too many arguments for `{}`", arguments.signature)))
    }
}

struct Arguments<'a> {
    name: &'a Ident,
    signature: &'a str,
    input: ParseStream<'a>,
    first: bool,
}

impl<'a> Arguments<'a> {
    fn next(&mut self) -> Result<ParseStream<'a>> {
        if self.input.is_empty() {
            let message = format!("too few arguments for `{}`", self.signature);
            return Err(Error::new(self.name.span(), message));
        }
        if !std::mem::take(&mut self.first) {
            self.input.parse::<Token![,]>()?;
        }
        Ok(self.input)
    }

    fn condition(&mut self) -> Result<Condition> {
        condition::parse(self.next()?)
    }

    fn field(&mut self) -> Result<Field> {
        condition::field(self.next()?)
    }

    fn number(&mut self, max: u32) -> Result<u32> {
        let input = self.next()?;
        let span = input.span();
        if let Ok(Literal::Number(Number::Whole(number))) = condition::literal(input)
            && let Ok(number) = u32::try_from(number)
            && (1..=max).contains(&number)
        {
            return Ok(number);
        }
        Err(Error::new(
            span,
            format!("expected a whole number from 1 to {max}"),
        ))
    }

    fn max_labels(&mut self) -> Result<u32> {
        if self.input.is_empty() {
            Ok(DEFAULT_LABELS)
        } else {
            self.number(MAX_LABELS)
        }
    }
}
