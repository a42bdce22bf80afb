//! Finds a family's samples: the part of the work that every scrape repeats.

use std::collections::BTreeMap;

use super::exemplars::{Exemplar, Recent};
use super::family::{Family, Member, OF_CALLS, Part};
use super::labels::{filtered, numbered, push_label, unused_name};
use super::names::identifier;
use crate::data::{Datum, Distribution, Number, Numbers, Outcome, Series, Statistic, Value};

/// An exposition format. Numbers come in the unit that was recorded.
pub(super) trait Writer {
    fn begin(&mut self, family: &Family);

    /// `head` is the member's own, or has further labels.
    fn number(&mut self, family: &Family, member: &Member, head: &str, number: Number);

    /// The commonest number, for a format that can write it faster.
    fn count(&mut self, family: &Family, member: &Member, head: &str, count: u64) {
        self.number(family, member, head, count.into());
    }

    /// An idle histogram shows zeros, so that `rate` sees its first values as an increase.
    fn histogram(
        &mut self,
        family: &Family,
        member: &Member,
        values: Option<&Distribution>,
        exemplars: &[Exemplar],
    );

    /// Leaves out a family without samples.
    fn end(&mut self);
}

/// `counts` stand in for the totals of their rows. `recent` is for a format that has exemplars.
pub(super) fn write_family(
    out: &mut impl Writer,
    family: &Family,
    rows: &[Series],
    counts: &[Option<u64>],
    mut recent: Option<&mut Recent>,
) {
    out.begin(family);
    let mut scratch = String::new();
    for member in &family.members {
        if let Some(&Some(count)) = counts.get(member.row) {
            out.count(family, member, &member.head, count);
            continue;
        }
        let row = &rows[member.row];
        match row.total() {
            Value::Count(count) => out.count(family, member, &member.head, *count),
            value if family.part.is_histogram() => {
                let exemplars = recent.as_mut().map(|recent| recent.of(row));
                let exemplars = exemplars.unwrap_or_default();
                out.histogram(family, member, value.distribution(), &exemplars);
            }
            Value::Calls(calls) if family.part == Part::Calls => {
                let (name, labels) = (family.sample_name.as_str(), family.labels(&member.head));
                for outcome in Outcome::ALL {
                    scratch.clear();
                    scratch.extend([name, "{", labels, ",outcome=\"", outcome.as_str(), "\"} "]);
                    out.count(family, member, &scratch, calls.of(outcome));
                }
            }
            Value::Datum(map @ Datum::Map(_)) => write_map(out, family, member, map),
            value => {
                if let Some(number) = number(family.part, value) {
                    out.number(family, member, &member.head, number);
                }
            }
        }
    }
    out.end();
}

/// None for what is not a number, because a 0 in its place would be a wrong one.
#[inline]
fn number(part: Part, value: &Value) -> Option<Number> {
    match (part, value) {
        (_, Value::SignedCount(count)) => Some(Number::Int((*count).into())),
        (Part::OfCalls(at), _) => Numbers::of(value).of_timed_function(OF_CALLS[at].0),
        (Part::TallySum, _) => Numbers::of(value).get(Statistic::Sum),
        (Part::TallyTimes, Value::Tally(tally)) => Some(Number::Int(tally.times().into())),
        _ => value.datum()?.number(),
    }
}

/// One sample for each number in the map. An entry `p=99` gets the label `p="99"`, and any other
/// the label `key`.
fn write_map(out: &mut impl Writer, family: &Family, member: &Member, map: &Datum) {
    let labels = family.labels(&member.head);
    let mut samples = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in map.numbers() {
        let own_label = key.label().filter(|(name, value)| {
            identifier(name) == *name && !name.starts_with("__") && !value.is_empty()
        });
        let (name, text) = own_label.unwrap_or(("key", &key.0));
        let mut labelled = labels.to_owned();
        let text = filtered(text, member.plain_values);
        push_label(&mut labelled, &unused_name(labels, name), &text);
        samples.entry(labelled).or_default().push(value);
    }
    for (labels, alike) in samples {
        for (value, number) in alike.into_iter().zip(1..) {
            let head = match number {
                1 => family.head(&labels),
                _ => family.head(&numbered(&labels, number)),
            };
            out.number(family, member, &head, value);
        }
    }
}

/// The sum of a histogram's values.
pub(super) fn sum(values: Option<&Distribution>) -> Number {
    values.map_or(Number::Int(0), |all| all.unscale(all.scaled().0.sum()))
}
