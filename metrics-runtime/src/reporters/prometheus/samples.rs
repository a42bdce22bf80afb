//! Writes a family's samples: the part of the work that every scrape repeats.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Format;
use super::family::{Family, Member, OF_CALLS, Part};
use super::labels::{filtered, numbered, push_label, unused_name};
use super::names::{Scale, identifier};
use crate::data::{Datum, Distribution, Number, Numbers, Outcome, Series, Value};

/// Writes nothing, not even the header, if no member has a number to show.
pub(super) fn write_family(out: &mut String, family: &Family, rows: &[Series], format: Format) {
    let start = out.len();
    out.push_str(family.header(format));
    let header_end = out.len();
    for member in &family.members {
        write_member(out, family, member, rows[member.row].total());
    }
    if out.len() == header_end {
        out.truncate(start);
    }
}

#[inline]
fn write_member(out: &mut String, family: &Family, member: &Member, value: &Value) {
    match (family.part, value) {
        (_, Value::Count(count)) => write_integer(out, member, *count),
        (_, Value::SignedCount(count)) => write_integer(out, member, *count),
        (Part::Distribution | Part::Durations, _) => {
            write_histogram(out, family, member, value.distribution());
        }
        (Part::Calls, Value::Calls(calls)) => {
            let (name, labels) = (family.sample_name.as_str(), family.labels(member));
            for outcome in Outcome::ALL {
                out.extend([name, "{", labels, ",outcome=\"", outcome.as_str(), "\"} "]);
                end_with_integer(out, calls.of(outcome), Scale::ONE);
            }
        }
        (Part::OfCalls(at), _) => {
            let number = Numbers::of(value).get(OF_CALLS[at].0);
            write_number(out, &member.head, number, member.scale);
        }
        (Part::TallySum, Value::Tally(tally)) => write_integer(out, member, tally.sum()),
        (Part::TallyTimes, Value::Tally(tally)) => write_integer(out, member, tally.times()),
        (_, Value::Datum(map @ Datum::Map(_))) => write_map(out, family, member, map),
        (_, Value::Datum(datum)) => write_number(out, &member.head, datum.number(), member.scale),
        _ => {}
    }
}

/// An idle histogram shows zeros, so that `rate` sees its first values as an increase.
fn write_histogram(
    out: &mut String,
    family: &Family,
    member: &Member,
    values: Option<&Distribution>,
) {
    let (name, labels) = (family.sample_name.as_str(), family.labels(member));
    let comma = if labels.is_empty() { "" } else { "," };
    let mut recorded = values
        .into_iter()
        .flat_map(Distribution::buckets)
        .peekable();
    let mut below = 0_u64;
    for le in member.le_bounds.as_deref().unwrap_or_default() {
        while let Some((_, count)) = recorded.next_if(|(range, _)| *range.end() <= le.highest) {
            below = below.saturating_add(count);
        }
        out.extend([name, "_bucket{", labels, comma, &le.label]);
        end_with_integer(out, below, Scale::ONE);
    }
    let after_name = &member.head[name.len()..];
    out.extend([name, "_sum", after_name]);
    let sum = values.map_or(0, Distribution::sum);
    end_with_integer(out, i128::try_from(sum).unwrap_or(i128::MAX), member.scale);
    out.extend([name, "_count", after_name]);
    end_with_integer(out, below, Scale::ONE);
}

/// One sample for each number in the map. An entry `p=99` gets the label `p="99"`, and any other
/// the label `key`.
fn write_map(out: &mut String, family: &Family, member: &Member, map: &Datum) {
    let labels = family.labels(member);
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
            write_number(out, &head, Some(value), member.scale);
        }
    }
}

/// Leaves out what is not a number, because a 0 in its place would be a wrong one.
fn write_number(out: &mut String, head: &str, number: Option<Number>, scale: Scale) {
    let Some(number) = number else { return };
    out.push_str(head);
    match number {
        Number::Int(value) => end_with_integer(out, value, scale),
        Number::Float(value) => end_with_float(out, scale.apply(value)),
    }
}

#[inline]
fn write_integer(out: &mut String, member: &Member, value: impl itoa::Integer + Into<i128>) {
    out.push_str(&member.head);
    end_with_integer(out, value, member.scale);
}

#[inline]
fn end_with_integer(out: &mut String, value: impl itoa::Integer + Into<i128>, scale: Scale) {
    if scale == Scale::ONE {
        out.push_str(itoa::Buffer::new().format(value));
        out.push('\n');
    } else {
        end_with_float(out, scale.apply(value.into() as f64));
    }
}

fn end_with_float(out: &mut String, value: f64) {
    // Writing to a `String` cannot fail.
    let _ = match value {
        f64::INFINITY => writeln!(out, "+Inf"),
        f64::NEG_INFINITY => writeln!(out, "-Inf"),
        _ if value == 0.0 || (1e-9..1e21).contains(&value.abs()) => writeln!(out, "{value}"),
        _ => writeln!(out, "{value:e}"),
    };
}
