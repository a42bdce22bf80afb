//! Turns the keys of the threshold form into a condition.

use super::cursor::{Cursor, Parsed};
use super::{COMPARISONS, Comparison, Expr, Reducer};
use crate::alarm::input::{Input, LabelMatcher};
use crate::alarm::unit::Quantity;
use crate::data::number::{AGGREGATED_RANKS, PERCENTILE_LABEL};
use crate::settings::quoted;

/// Reads a name or pattern with optional labels.
pub(in crate::alarm) fn parse_metric(text: &str) -> Parsed<Input> {
    let mut cursor = Cursor::new(text)?;
    let name = cursor.take_while(|c| c != '{').trim_end();
    let input = Input::new(name, cursor.matchers()?)?;
    cursor.finish("nothing more")?;
    Ok(input)
}

pub(in crate::alarm) fn parse_comparison(text: &str) -> Parsed<Comparison> {
    let found = COMPARISONS.iter().find(|(sign, _)| *sign == text.trim());
    found
        .map(|&(_, comparison)| comparison)
        .ok_or_else(|| match text.trim() {
            // To YAML, a bare `>` starts a block of text and `!=` is a tag.
            "" => "this key has no value; put the operator in quotes, as in \">\"".to_owned(),
            text => format!(
                "{} is not an operator; use >, >=, <, <=, == or !=",
                quoted(text)
            ),
        })
}

/// True if at least `count` buckets pass. Gives the condition, the same in the syntax of
/// expressions, and its inputs.
pub(in crate::alarm) fn threshold_condition(
    metric: &Input,
    comparison: Comparison,
    threshold: &str,
    count: usize,
) -> Parsed<(Expr, String, Vec<Input>)> {
    let sign = COMPARISONS
        .iter()
        .find(|known| known.1 == comparison)
        .map_or("", |known| known.0);
    let (mut tests, mut inputs, mut texts) = (Vec::new(), Vec::new(), Vec::new());
    for (input, threshold) in by_rank(metric, threshold)? {
        let test = Expr::Metric(inputs.len()).compare(comparison, parse_quantity(threshold)?);
        // A bucket passes if any label does.
        tests.push(Expr::Merge(Reducer::Max, Vec::new(), Box::new(test)));
        texts.push(format!("{input} {sign} {threshold}"));
        inputs.push(input);
    }
    let passes = tests
        .into_iter()
        .reduce(Expr::or)
        .ok_or("every rank is skipped")?;
    let condition = Expr::Reduce(Reducer::Sum, Box::new(passes))
        .compare(Comparison::AtLeast, Quantity::bare(count as f64));
    let text = format!("sum({}) >= {count}", texts.join(" || "));
    Ok((condition, text, inputs))
}

fn by_rank<'a>(metric: &Input, threshold: &'a str) -> Parsed<Vec<(Input, &'a str)>> {
    let thresholds: Vec<&str> = threshold.split(',').map(str::trim).collect();
    if let [threshold] = thresholds[..] {
        return Ok(vec![(metric.clone(), threshold)]);
    }
    // `1,500` may be meant as 1500 or as 1.5, so only a whole list is taken for a list.
    if thresholds.len() != AGGREGATED_RANKS.len() {
        return Err(format!(
            "{} is neither one number, such as 1500 or 1.5, nor a list of five for p50, p75, p90, \
             p95 and p99, in which `-` skips a rank",
            quoted(threshold)
        ));
    }
    if metric.stat.is_some() {
        return Err("a list of thresholds picks the percentiles itself; remove `stat`".to_owned());
    }
    let ranks = AGGREGATED_RANKS
        .iter()
        .zip(thresholds)
        .filter(|(_, threshold)| *threshold != "-");
    let pick = |(rank, threshold): (&u8, _)| {
        let mut input = metric.clone();
        input
            .matchers
            .push(LabelMatcher::new(PERCENTILE_LABEL, &rank.to_string()));
        (input, threshold)
    };
    Ok(ranks.map(pick).collect())
}

fn parse_quantity(text: &str) -> Parsed<Quantity> {
    let mut cursor = Cursor::new(text)?;
    let quantity = cursor.quantity()?.filter(|_| cursor.rest().is_empty());
    quantity.ok_or_else(|| {
        format!(
            "{} is not a number such as 1000, 0.5, 30ms or 5%",
            quoted(text)
        )
    })
}
