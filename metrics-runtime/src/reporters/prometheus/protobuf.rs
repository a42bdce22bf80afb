//! Writes the protobuf format, the only one with native histograms and created timestamps.

use std::time::Duration;

use prost::Message;

use super::exemplars::{Exemplar, in_bucket};
use super::family::{Family, Member};
use super::samples::{Writer, sum};
use super::{labels, proto};
use crate::data::{Distribution, Number};
use crate::reporters::buckets::counts_up_to;
use crate::reporters::buckets::exponential::{Exponential, SCALE};

pub(super) const MEDIA_TYPE: &str = "application/vnd.google.protobuf";
pub(super) const CONTENT_TYPE: &str =
    "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited";

/// A histogram's created timestamp is sent only this long, which is enough for its first scrapes.
/// Prometheus 3.5 crashes when it tries to store a native histogram's that is an hour old.
const HISTOGRAM_CREATED_FOR: Duration = Duration::from_secs(600);

pub(super) struct Protobuf {
    /// Since 1970.
    now: Duration,
    pub(super) bytes: Vec<u8>,
    family: proto::MetricFamily,
}

impl Protobuf {
    pub(super) fn new(now: Duration) -> Self {
        Self {
            now,
            bytes: Vec::new(),
            family: proto::MetricFamily::default(),
        }
    }

    fn add(&mut self, family: &Family, head: &str, mut metric: proto::Metric) {
        metric.labels = labels::pairs(family.labels(head)).map(label).collect();
        self.family.metrics.push(metric.encode_to_vec());
    }
}

impl Writer for Protobuf {
    fn begin(&mut self, family: &Family) {
        self.family = proto::MetricFamily {
            name: family.sample_name.clone(),
            help: family.help.to_string(),
            kind: match family.part {
                part if part.is_counter() => proto::COUNTER,
                part if part.is_histogram() => proto::HISTOGRAM,
                _ => proto::GAUGE,
            },
            metrics: Vec::with_capacity(family.members.len()),
            unit: family.unit.to_string(),
        };
    }

    fn number(&mut self, family: &Family, member: &Member, head: &str, number: Number) {
        let (value, mut metric) = (
            member.scale.apply(number.as_f64()),
            proto::Metric::default(),
        );
        if family.part.is_counter() {
            let created = created(member).map(Into::into);
            metric.counter = Some(proto::Counter { value, created });
        } else {
            metric.gauge = Some(proto::Gauge { value });
        }
        self.add(family, head, metric);
    }

    fn histogram(
        &mut self,
        family: &Family,
        member: &Member,
        values: Option<&Distribution>,
        exemplars: &[Exemplar],
    ) {
        let bounds = member.le_bounds(values);
        let counts = counts_up_to(values, bounds.iter().map(|bound| bound.limit));
        let bucket = |(at, cumulative_count): (usize, u64)| proto::Bucket {
            cumulative_count,
            upper_bound: bounds[at].le,
            exemplar: in_bucket(exemplars, bounds, at).map(exemplar),
        };
        let native = values.map(|all| Exponential::of(all, |value| member.scale.apply(value)));
        let native = native.unwrap_or_default();
        let (positive_spans, positive_deltas) = spans_and_deltas(&native.buckets);
        let is_recent = |time: &Duration| self.now.saturating_sub(*time) < HISTOGRAM_CREATED_FOR;
        let histogram = Some(proto::Histogram {
            count: values.map_or(0, Distribution::count),
            sum: member.scale.apply(sum(values).as_f64()),
            buckets: counts.enumerate().map(bucket).collect(),
            schema: SCALE,
            zero_count: native.zeros,
            positive_spans,
            positive_deltas,
            created: created(member).filter(is_recent).map(Into::into),
            exemplars: exemplars.iter().map(exemplar).collect(),
        });
        let metric = proto::Metric {
            histogram,
            ..proto::Metric::default()
        };
        self.add(family, &member.head, metric);
    }

    fn end(&mut self) {
        if !self.family.metrics.is_empty() {
            // A `Vec` never lacks room.
            let _ = self.family.encode_length_delimited(&mut self.bytes);
        }
    }
}

fn spans_and_deltas(buckets: &[(i32, u64)]) -> (Vec<proto::BucketSpan>, Vec<i64>) {
    let (mut spans, mut next) = (Vec::new(), 0);
    for run in buckets.chunk_by(|a, b| a.0 + 1 == b.0) {
        let (offset, length) = (run[0].0 - next, run.len() as u32);
        spans.push(proto::BucketSpan { offset, length });
        next = run[0].0 + length as i32;
    }
    if spans.is_empty() {
        // Without any span, Prometheus takes the histogram for a classic one.
        spans.push(proto::BucketSpan::default());
    }
    let mut last = 0;
    let delta = |&(_, count): &(i32, u64)| count.wrapping_sub(std::mem::replace(&mut last, count));
    (spans, buckets.iter().map(delta).map(|d| d as i64).collect())
}

fn created(member: &Member) -> Option<Duration> {
    Some(Duration::from_millis(member.created?.get()))
}

fn label((name, value): (String, String)) -> proto::LabelPair {
    proto::LabelPair { name, value }
}

fn exemplar(exemplar: &Exemplar) -> proto::Exemplar {
    proto::Exemplar {
        labels: exemplar.labels.iter().cloned().map(label).collect(),
        value: exemplar.seconds,
        time: exemplar.time.into(),
    }
}
