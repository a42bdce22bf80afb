//! A rule as it is written, in a file or in code.

use std::fmt::Display;

use super::filter::Listing;

/// The limit for each expression, metric, regular expression and message of a rule.
pub(super) fn check_length(text: &str) -> Result<(), String> {
    const MAX: usize = 4096;
    let too_long = || format!("this is longer than the limit of {MAX} bytes");
    (text.len() <= MAX).then_some(()).ok_or_else(too_long)
}

/// An alarm rule given in code. Each method is the key of the same name in a rule file, and
/// mistakes are reported when reporting starts.
///
/// ```
/// use metertree::alarm::{Alarms, Rule};
///
/// let slow = Rule::threshold("slow_checkout", "shop.checkout", ">", "30ms")
///     .stat("p99")
///     .period(10)
///     .count(3)
///     .message("{name} was slow in 3 of the last 10 minutes");
/// Alarms::new().rule(slow).check()?;
/// # Ok::<(), metertree::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Rule {
    pub(super) name: String,
    pub(super) form: Form,
    pub(super) stat: Option<String>,
    pub(super) count: Option<usize>,
    pub(super) no_data: bool,
    pub(super) period: Option<usize>,
    pub(super) silence: Option<usize>,
    pub(super) observation: usize,
    pub(super) only_as_condition: bool,
    pub(super) include_names: Listing,
    pub(super) exclude_names: Listing,
    pub(super) include_labels: Listing,
    pub(super) exclude_labels: Listing,
    pub(super) message: Option<String>,
    pub(super) tags: Vec<(String, String)>,
    pub(super) hooks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Threshold {
        metric: String,
        op: String,
        threshold: String,
    },
    NoData {
        metric: String,
    },
    Expression(String),
    Composite(String),
}

impl Rule {
    pub(super) fn new(name: &str, form: Form) -> Self {
        Self {
            name: name.to_owned(),
            form,
            stat: None,
            count: None,
            no_data: false,
            period: None,
            silence: None,
            observation: 0,
            only_as_condition: false,
            include_names: Listing::default(),
            exclude_names: Listing::default(),
            include_labels: Listing::default(),
            exclude_labels: Listing::default(),
            message: None,
            tags: Vec::new(),
            hooks: Vec::new(),
        }
    }

    /// Fires when `metric op threshold` holds in [`count`](Self::count) of the last
    /// [`period`](Self::period) buckets. `metric` is a name or pattern with optional labels, `op`
    /// is `>`, `>=`, `<`, `<=`, `==` or `!=`, and `threshold` may have a unit, as `30ms` and `5%` do.
    pub fn threshold(name: &str, metric: &str, op: &str, threshold: impl Display) -> Self {
        let (metric, op, threshold) = (metric.to_owned(), op.to_owned(), threshold.to_string());
        Self::new(
            name,
            Form::Threshold {
                metric,
                op,
                threshold,
            },
        )
    }

    /// Fires when an expression such as `sum(shop.checkout:p99 > 30ms) >= 3` is true.
    pub fn expression(name: &str, expression: &str) -> Self {
        Self::new(name, Form::Expression(expression.to_owned()))
    }

    /// Fires when `metric` has had no event or reading for a whole period, or does not exist.
    pub fn no_data(name: &str, metric: &str) -> Self {
        let metric = metric.to_owned();
        Self::new(name, Form::NoData { metric }).or_no_data()
    }

    /// Fires when other rules hold together, as in `slow && (failing || saturated)`.
    pub fn composite(name: &str, expression: &str) -> Self {
        Self::new(name, Form::Composite(expression.to_owned()))
    }

    /// The [`Statistic`](crate::data::Statistic), or its name, that a threshold rule tests.
    pub fn stat(mut self, stat: impl Display) -> Self {
        self.stat = Some(stat.to_string());
        self
    }

    /// How many buckets of the window must pass a threshold rule's test. The default is 1.
    pub fn count(mut self, buckets: usize) -> Self {
        self.count = Some(buckets);
        self
    }

    /// Also fires when there has been no data for a whole period; `no-data: true` in a file.
    pub fn or_no_data(mut self) -> Self {
        self.no_data = true;
        self
    }

    /// The length of the window. The default is 1.
    pub fn period(mut self, buckets: usize) -> Self {
        self.period = Some(buckets);
        self
    }

    /// How long to stay quiet after a notification. The default is the period.
    pub fn silence_period(mut self, buckets: usize) -> Self {
        self.silence = Some(buckets);
        self
    }

    /// How many further checks must be healthy before a recovery is sent. The default is 0.
    pub fn recovery_observation_period(mut self, checks: usize) -> Self {
        self.observation = checks;
        self
    }

    /// Feeds composite rules and sends nothing itself.
    pub fn only_as_condition(mut self) -> Self {
        self.only_as_condition = true;
        self
    }

    /// Watches only the entities or series with these names.
    pub fn include_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.include_names.extend(names);
        self
    }

    /// Leaves out the entities or series with these names.
    pub fn exclude_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.exclude_names.extend(names);
        self
    }

    /// Watches only those whose whole name matches.
    pub fn include_names_regex(mut self, regex: &str) -> Self {
        regex.clone_into(&mut self.include_names.regex);
        self
    }

    /// Leaves out those whose whole name matches.
    pub fn exclude_names_regex(mut self, regex: &str) -> Self {
        regex.clone_into(&mut self.exclude_names.regex);
        self
    }

    /// Tests only the series, or parts of a labelled value, with one of these label values.
    pub fn include_labels(mut self, values: impl IntoIterator<Item: Into<String>>) -> Self {
        self.include_labels.extend(values);
        self
    }

    /// Leaves out the series, or parts of a labelled value, with one of these label values.
    pub fn exclude_labels(mut self, values: impl IntoIterator<Item: Into<String>>) -> Self {
        self.exclude_labels.extend(values);
        self
    }

    /// Tests only those with a label value that matches as a whole.
    pub fn include_labels_regex(mut self, regex: &str) -> Self {
        regex.clone_into(&mut self.include_labels.regex);
        self
    }

    /// Leaves out those with a label value that matches as a whole.
    pub fn exclude_labels_regex(mut self, regex: &str) -> Self {
        regex.clone_into(&mut self.exclude_labels.regex);
        self
    }

    /// The alarm's text, in which `{name}` and `{id}` stand for the entity or series.
    pub fn message(mut self, template: &str) -> Self {
        self.message = Some(template.to_owned());
        self
    }

    /// Sets a tag, which is copied to each alarm.
    pub fn tag(mut self, key: &str, value: &str) -> Self {
        self.tags.retain(|(known, _)| known != key);
        self.tags.push((key.to_owned(), value.to_owned()));
        self
    }

    /// Adds a hook, named as `type.name`. A rule that names none uses the default hooks.
    pub fn hook(mut self, name: &str) -> Self {
        self.hooks.push(name.to_owned());
        self
    }
}
