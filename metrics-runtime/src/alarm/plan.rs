//! Checks a rule and compiles it, whatever its form.

use std::time::Duration;

use super::expr::{self, Evaluator, Expr, MAX_BUCKETS};
use super::filter::{Filter, Listing};
use super::input::Input;
use super::message;
use super::rule::{Form, Rule};
use super::subject::names_one_series;
use super::window::Window;
use crate::settings::{quoted, suggestion};

const MAX_NAME_BYTES: usize = 256;
const MAX_TAG_BYTES: usize = 4096;

/// What is wrong with which key of a rule.
pub(super) struct KeyError {
    pub(super) key: &'static str,
    pub(super) why: String,
}

pub(super) fn at(key: &'static str) -> impl Fn(String) -> KeyError {
    move |why| KeyError { key, why }
}

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) rule: Rule,
    pub(super) condition: Expr,
    /// The condition in the syntax of expressions.
    pub(super) text: String,
    /// The metrics it reads. A composite has none, and reads `operands` instead.
    pub(super) inputs: Vec<Input>,
    pub(super) operands: Vec<Operand>,
    pub(super) period: usize,
    /// Buckets to keep: the period, and those that `increase` and `rate` look back before it.
    pub(super) width: usize,
    pub(super) silence: usize,
    /// The buckets it takes before a check that finds nothing wrong can be trusted.
    pub(super) warm_up: usize,
    /// The condition is there to notice missing data, so empty windows are judged too.
    pub(super) watches_absence: bool,
    pub(super) names: Filter,
    pub(super) labels: Filter,
}

#[derive(Debug)]
pub(super) struct Operand {
    /// Its place among the plans.
    pub(super) index: usize,
    pub(super) rule: Rule,
}

/// A condition, its text in the syntax of expressions, and the metrics that it reads.
type Condition = (Expr, String, Vec<Input>);

impl Plan {
    /// `plain` are the rules that a composite may name.
    pub(super) fn compile(rule: &Rule, plain: &[Plan]) -> Result<Self, KeyError> {
        check_keys(rule)?;
        let mut operands = Vec::new();
        let (mut condition, mut text, inputs) = match &rule.form {
            Form::Threshold {
                metric,
                op,
                threshold,
            } => threshold_test(rule, metric, op, threshold)?,
            Form::NoData { metric } => {
                let input = expr::parse_metric(metric).map_err(at("metrics-name"))?;
                let inputs = vec![input];
                (Expr::absent(1), absence_text(&inputs), inputs)
            }
            Form::Expression(text) => expression_test(text).map_err(at("expression"))?,
            Form::Composite(text) => {
                let condition;
                (condition, operands) = composite_test(text, plain).map_err(at("expression"))?;
                (condition, text.trim().to_owned(), Vec::new())
            }
        };
        if rule.no_data && !matches!(rule.form, Form::NoData { .. }) {
            condition = condition.or(Expr::absent(inputs.len()));
            text = format!("{text} || {}", absence_text(&inputs));
        }
        let period = rule.period.unwrap_or(1);
        let width = period + condition.lookback();
        let nothing = vec![Window::new(); inputs.len()];
        let watches_absence = condition.tests_presence()
            && Evaluator::new(&nothing, period, Duration::MAX).holds(&condition);
        let of_operands = || operands.iter().map(|&index| &plain[index]);
        let usual_silence = of_operands()
            .map(|plan| plan.silence)
            .min()
            .unwrap_or(period);
        let matcher = |key, listing: &Listing| listing.compile().map_err(at(key));
        let names = Filter {
            include: matcher("include-names-regex", &rule.include_names)?,
            exclude: matcher("exclude-names-regex", &rule.exclude_names)?,
        };
        let labels = Filter {
            include: matcher("include-labels-regex", &rule.include_labels)?,
            exclude: matcher("exclude-labels-regex", &rule.exclude_labels)?,
        };
        message::check(rule.message.as_deref().unwrap_or_default()).map_err(at("message"))?;
        Ok(Self {
            silence: rule.silence.unwrap_or(usual_silence),
            warm_up: of_operands().map(|plan| plan.width).max().unwrap_or(width),
            operands: (operands.iter())
                .map(|&index| Operand {
                    index,
                    rule: plain[index].rule.clone(),
                })
                .collect(),
            names,
            labels,
            rule: rule.clone(),
            condition,
            text,
            inputs,
            period,
            width,
            watches_absence,
        })
    }

    pub(super) fn only_watches_absence(&self) -> bool {
        matches!(self.rule.form, Form::NoData { .. })
    }

    /// Whether a reloaded rule is unchanged, and so may keep its windows.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let mut operands = self.operands.iter().zip(&other.operands);
        self.rule == other.rule && operands.all(|(own, other)| own.rule == other.rule)
    }
}

fn check_keys(rule: &Rule) -> Result<(), KeyError> {
    let refuse = |key, why: &str| Err(at(key)(why.to_owned()));
    if rule.name.trim().is_empty() || rule.name.len() > MAX_NAME_BYTES {
        let why = format!("a rule needs a name of at most {MAX_NAME_BYTES} bytes");
        return refuse("", &why);
    }
    if !(1..=MAX_BUCKETS).contains(&rule.period.unwrap_or(1)) {
        let why = format!("a window has from 1 to {MAX_BUCKETS} buckets");
        return refuse("period", &why);
    }
    let tag_bytes = rule.tags.iter().map(|(key, value)| key.len() + value.len());
    if tag_bytes.sum::<usize>() > MAX_TAG_BYTES {
        let why = format!("together these exceed the limit of {MAX_TAG_BYTES} bytes");
        return refuse("tags", &why);
    }
    if !matches!(rule.form, Form::Threshold { .. }) {
        if rule.stat.is_some() {
            let why = "only a threshold rule has this key; in an expression, write `metric:p99`";
            return refuse("stat", why);
        }
        if rule.count.is_some() {
            return refuse("count", "only a threshold rule has this key");
        }
    }
    let unset = Listing::default();
    let not_for_composites = [
        ("period", rule.period.is_some()),
        ("no-data", rule.no_data),
        ("only-as-condition", rule.only_as_condition),
        ("include-labels", rule.include_labels != unset),
        ("exclude-labels", rule.exclude_labels != unset),
    ];
    match not_for_composites.iter().find(|(_, is_set)| *is_set) {
        Some((key, _)) if matches!(rule.form, Form::Composite(_)) => refuse(
            key,
            "a composite rule does not have this key; set it on the rules it names",
        ),
        _ => Ok(()),
    }
}

fn threshold_test(
    rule: &Rule,
    metric: &str,
    op: &str,
    threshold: &str,
) -> Result<Condition, KeyError> {
    let mut metric = expr::parse_metric(metric).map_err(at("metrics-name"))?;
    let stat = rule.stat.as_deref().map(str::parse).transpose();
    metric.stat = stat.map_err(|error: crate::Error| at("stat")(error.to_string()))?;
    let comparison = expr::parse_comparison(op).map_err(at("op"))?;
    let (count, period) = (rule.count.unwrap_or(1), rule.period.unwrap_or(1));
    if !(1..=period).contains(&count) {
        return Err(at("count")(format!(
            "this must be from 1 to the period, which is {period}"
        )));
    }
    expr::threshold_condition(&metric, comparison, threshold, count).map_err(at("threshold"))
}

fn expression_test(text: &str) -> Result<Condition, String> {
    let (condition, inputs) = expr::parse_expression(text)?;
    let is_loose = |input: &&Input| input.is_pattern() && input.merged_by.is_none();
    if let Some(pattern) = inputs
        .iter()
        .find(is_loose)
        .filter(|_| !names_one_series(&inputs))
    {
        return Err(format!(
            "the pattern {} cannot be paired with another metric; name one series, or merge them \
             with `aggregate_labels`",
            quoted(&pattern.name)
        ));
    }
    Ok((condition, text.trim().to_owned(), inputs))
}

fn composite_test(text: &str, plain: &[Plan]) -> Result<(Expr, Vec<usize>), String> {
    let (condition, names) = expr::parse_composite(text)?;
    let known = || plain.iter().map(|plan| plan.rule.name.as_str());
    let find = |name: &str| {
        known().position(|known| known == name).ok_or_else(|| {
            let (shown, hint) = (quoted(name), suggestion(name, known()));
            format!("{shown} is not the name of a threshold or expression rule{hint}")
        })
    };
    let operands = names.into_iter().map(find).collect::<Result<_, _>>()?;
    Ok((condition, operands))
}

fn absence_text(inputs: &[Input]) -> String {
    let targets: Vec<_> = inputs.iter().map(Input::target).collect();
    format!("is_present({}) == 0", targets.join(", "))
}
