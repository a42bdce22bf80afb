//! Reads the objects and lists inside a row.

use std::time::{Duration, SystemTime};

use super::buckets;
use super::cursor::{Cursor, Result};
use crate::data::row::Pairs;
use crate::data::{
    Distribution, FRACTION_BITS, Number, Outcome, Rates, RowError, SlowCall, Span, TraceId, Window,
    bucket,
};

/// Merging compares each label or variable with each.
const MAX_PAIRS: usize = 1024;

pub(super) fn pairs<'a>(json: &mut Cursor<'a>) -> Result<Pairs<'a>> {
    let mut pairs = Vec::new();
    json.object(|json, key| {
        if pairs.len() == MAX_PAIRS {
            return Err(RowError::invalid(format_args!(
                "it has more than {MAX_PAIRS} entries"
            )));
        }
        pairs.push((key, json.string()?));
        Ok(())
    })?;
    Ok(pairs)
}

pub(super) fn rates(json: &mut Cursor<'_>) -> Result<Rates> {
    let mut rates = Rates::default();
    json.object(|json, key| {
        let rate = match &*key {
            "mean" => &mut rates.mean,
            "m1" => &mut rates.moving[0],
            "m5" => &mut rates.moving[1],
            "m15" => &mut rates.moving[2],
            "span" => &mut rates.over_span,
            "span_s" => return json.seconds().map(|span| rates.span = span),
            _ => return json.skip(),
        };
        json.number().map(|number| *rate = number.as_f64())
    })?;
    Ok(rates)
}

pub(super) fn windows(json: &mut Cursor<'_>) -> Result<Box<[Window; 3]>> {
    let mut windows = Box::<[Window; 3]>::default();
    json.object(|json, key| {
        let Some(at) = Span::ALL.iter().position(|span| span.as_str() == key) else {
            return json.skip();
        };
        json.object(|json, key| {
            match &*key {
                "covered_s" => windows[at].covered = json.seconds()?,
                "sum" => windows[at].sum = json.integer()?,
                "times" => windows[at].times = json.integer()?,
                _ => json.skip()?,
            }
            Ok(())
        })
    })?;
    Ok(windows)
}

pub(super) fn slow_call(json: &mut Cursor<'_>) -> Result<SlowCall> {
    let mut call = SlowCall {
        duration: Duration::ZERO,
        time: SystemTime::UNIX_EPOCH,
        outcome: Outcome::Ok,
        values: Vec::new(),
        trace_id: None,
    };
    json.object(|json, key| {
        match &*key {
            "duration" => call.duration = json.nanos()?,
            "time" => call.time = json.time()?,
            "outcome" => {
                let name = json.string()?;
                let outcome = Outcome::ALL
                    .into_iter()
                    .find(|outcome| outcome.as_str() == name);
                call.outcome =
                    outcome.ok_or_else(|| RowError::invalid("an `outcome` is unknown"))?;
            }
            "values" => json.object(|json, key| {
                json.string()
                    .map(|value| call.values.push((key.into(), value.into())))
            })?,
            "trace_id" => {
                let id = u128::from_str_radix(&json.string()?, 16).ok();
                call.trace_id = id.and_then(|id| TraceId::from_bytes(id.to_be_bytes()));
            }
            _ => json.skip()?,
        }
        Ok(())
    })?;
    Ok(call)
}

/// The values that the buckets hold, which are the recorded ones times 2 to the power of `bits`.
#[derive(Clone, Copy, Default)]
pub(super) struct Scaled {
    bits: u32,
    sum: u128,
    min: u64,
    max: u64,
}

impl Scaled {
    pub(super) fn of_whole(sum: Number, [min, max]: [Option<Number>; 2]) -> Option<Self> {
        Some(Self {
            bits: 0,
            sum: sum.whole()?.try_into().ok()?,
            min: min?.whole()?.try_into().ok()?,
            max: max?.whole()?.try_into().ok()?,
        })
    }
}

pub(super) fn scaled(json: &mut Cursor<'_>) -> Result<Scaled> {
    let mut scaled = Scaled::default();
    json.object(|json, key| {
        match &*key {
            "bits" => scaled.bits = json.integer()?,
            "sum" => scaled.sum = json.integer()?,
            "min" => scaled.min = json.integer()?,
            "max" => scaled.max = json.integer()?,
            _ => json.skip()?,
        }
        Ok(())
    })?;
    Ok(scaled)
}

pub(super) fn distribution(
    text: &str,
    count: i128,
    scaled: Option<Scaled>,
) -> Result<Distribution> {
    let buckets = buckets::decode(text)
        .ok_or_else(|| RowError::invalid("its `buckets` cannot be decoded"))?;
    let Scaled {
        bits,
        sum,
        min,
        max,
    } = scaled
        .filter(|scaled| scaled.bits <= FRACTION_BITS && scaled.min <= scaled.max)
        .ok_or_else(|| RowError::invalid("its `buckets` lack a valid `sum`, `min` and `max`"))?;

    let [first, last] =
        [buckets.first(), buckets.last()].map(|end| end.map_or(0, |end| usize::from(end.0)));
    let values = Distribution::from_parts(buckets, sum, min, max);
    let held = values.as_ref().map_or(0, Distribution::count);
    if i128::from(held) != count {
        return Err(RowError::invalid(format_args!(
            "its `buckets` hold {held} values, but its `count` is {count}"
        )));
    }
    // A change of scale may have rounded the maximum into the next bucket.
    let agree = first == bucket::index(min) && (last..=last + 1).contains(&bucket::index(max));
    let values = values.filter(|_| agree).map(|values| values.divided(bits));
    values.ok_or_else(|| RowError::invalid("its `buckets` disagree with its `min` and `max`"))
}
