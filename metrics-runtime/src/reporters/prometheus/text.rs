//! Writes the text format and OpenMetrics.

use std::fmt::Write;

use super::Format;
use super::exemplars::{Exemplar, in_bucket};
use super::family::{Family, Member};
use super::labels::push_label;
use super::names::Scale;
use super::samples::{Writer, sum};
use crate::data::{Distribution, Number};
use crate::reporters::buckets::counts_up_to;

pub(super) struct Text<'a> {
    out: &'a mut String,
    format: Format,
    /// Where the current family's header begins and ends.
    header: (usize, usize),
}

impl<'a> Text<'a> {
    pub(super) fn new(out: &'a mut String, format: Format) -> Self {
        let header = (0, 0);
        Self {
            out,
            format,
            header,
        }
    }

    pub(super) fn finish(self) {
        if self.format == Format::OpenMetrics {
            self.out.push_str("# EOF\n");
        }
    }
}

impl Writer for Text<'_> {
    #[inline]
    fn begin(&mut self, family: &Family) {
        let start = self.out.len();
        self.out.push_str(family.header(self.format));
        self.header = (start, self.out.len());
    }

    fn number(&mut self, _: &Family, member: &Member, head: &str, number: Number) {
        self.out.push_str(head);
        end_with_number(self.out, number, member.scale);
    }

    #[inline]
    fn count(&mut self, _: &Family, member: &Member, head: &str, count: u64) {
        self.out.push_str(head);
        end_with_integer(self.out, count, member.scale);
    }

    fn histogram(
        &mut self,
        family: &Family,
        member: &Member,
        values: Option<&Distribution>,
        exemplars: &[Exemplar],
    ) {
        let (name, labels) = (family.sample_name.as_str(), family.labels(&member.head));
        let (out, comma) = (&mut *self.out, if labels.is_empty() { "" } else { "," });
        let bounds = member.le_bounds(values);
        let counts = counts_up_to(values, bounds.iter().map(|bound| bound.limit));
        for (at, count) in counts.enumerate() {
            out.extend([name, "_bucket{", labels, comma, &bounds[at].label]);
            out.push_str(itoa::Buffer::new().format(count));
            if let Some(exemplar) = in_bucket(exemplars, bounds, at) {
                push_exemplar(out, exemplar);
            }
            out.push('\n');
        }
        let after_name = &member.head[name.len()..];
        out.extend([name, "_sum", after_name]);
        end_with_number(out, sum(values), member.scale);
        out.extend([name, "_count", after_name]);
        end_with_integer(out, values.map_or(0, Distribution::count), Scale::ONE);
    }

    #[inline]
    fn end(&mut self) {
        if self.out.len() == self.header.1 {
            self.out.truncate(self.header.0);
        }
    }
}

fn push_exemplar(out: &mut String, exemplar: &Exemplar) {
    let mut labels = String::new();
    for (name, value) in &exemplar.labels {
        push_label(&mut labels, name, value);
    }
    let (seconds, millis) = (exemplar.time.as_secs(), exemplar.time.subsec_millis());
    let _ = write!(
        out,
        " # {{{labels}}} {} {seconds}.{millis:03}",
        exemplar.seconds
    );
}

fn end_with_number(out: &mut String, number: Number, scale: Scale) {
    match number {
        Number::Int(value) => end_with_integer(out, value, scale),
        Number::Float(value) => end_with_float(out, scale.apply(value)),
    }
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
