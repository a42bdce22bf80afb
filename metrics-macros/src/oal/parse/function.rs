//! The function that ends a statement, and its arguments.

use syn::parse::ParseStream;
use syn::{Error, Ident, Result, Token};

use super::condition;
use crate::oal::model::{Condition, Field, Function, Literal, Number};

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
pub(super) fn parse(name: &Ident, from: Option<Field>, input: ParseStream) -> Result<Function> {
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
    let needed = |field: Option<Field>| {
        field.ok_or_else(|| {
            Error::new(
                name.span(),
                format!("`{name}` needs a value: write `from(Source.field)`"),
            )
        })
    };

    let function = match text.as_str() {
        "count" => Function::Count { unused: from },
        "cpm" => Function::Cpm { unused: from },
        "sum" => Function::Sum(needed(from)?),
        "longAvg" => Function::LongAvg(needed(from)?),
        "doubleAvg" => Function::DoubleAvg(needed(from)?),
        "max" => Function::Max(needed(from)?),
        "maxDouble" => Function::MaxDouble(needed(from)?),
        "min" => Function::Min(needed(from)?),
        "minDouble" => Function::MinDouble(needed(from)?),
        "percent" => Function::Percent {
            unused: from,
            matches: arguments.condition()?,
        },
        "rate" => Function::Rate {
            unused: from,
            numerator: arguments.condition()?,
            denominator: arguments.condition()?,
        },
        "apdex" => Function::Apdex {
            latency: needed(from)?,
            name: arguments.field()?,
            status: arguments.field()?,
        },
        "percentile" | "percentile2" => Function::Percentile {
            value: needed(from)?,
            precision: arguments.number(u32::MAX)?,
        },
        "histogram" => Function::Histogram {
            value: needed(from)?,
            step: arguments.number(u32::MAX)?,
            steps: arguments.number(MAX_HISTOGRAM_STEPS)?,
        },
        "labelCount" => Function::LabelCount {
            unused: from,
            label: arguments.field()?,
            max_labels: arguments.max_labels()?,
        },
        "labelAvg" => Function::LabelAvg {
            unused: from,
            label: arguments.field()?,
            value: arguments.field()?,
            max_labels: arguments.max_labels()?,
        },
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
        Ok(function)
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
