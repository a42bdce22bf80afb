//! How the values of a row's fields are read, without a copy where the text allows.

use std::borrow::Cow;
use std::fmt;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::VERSION;
use crate::data::row::{Pairs, duration_of};
use crate::data::{Datum, Number};

/// Fails on any but the known one, before other fields can fail for being different.
pub(super) struct Version;

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            VERSION => Ok(Self),
            other => Err(D::Error::custom(format_args!(
                "it has \"v\":{other}, and this release reads version {VERSION}; upgrade metertree"
            ))),
        }
    }
}

/// Serde borrows a `Cow` only where that is a field of its own.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

/// An integer stays exact beyond 64 bits. It may be in quotes, as `format: fields` writes one that
/// large.
#[derive(Clone, Copy)]
pub(super) struct Amount(pub(super) Number);

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        let large = || text.trim_matches('"').parse().ok();
        let float = || text.parse().ok().filter(|number: &f64| number.abs() < 1e38);
        let integer = text.parse::<i64>().ok().map(i128::from).or_else(large);
        let number = integer
            .map(Number::Int)
            .or_else(|| float().map(Number::Float));
        number
            .map(Self)
            .ok_or_else(|| D::Error::custom("expected a number"))
    }
}

/// It may have an exponent, as `jq` gives a large one.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Amount")]
pub(super) struct Integer(pub(super) i128);

impl TryFrom<Amount> for Integer {
    type Error = &'static str;

    fn try_from(amount: Amount) -> Result<Self, Self::Error> {
        amount.0.whole().map(Self).ok_or("expected an integer")
    }
}

/// A recorded value, which is never negative.
#[derive(Clone, Copy)]
pub(super) struct Level(pub(super) Number);

impl<'de> Deserialize<'de> for Level {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = serde_json::Number::deserialize(deserializer)?;
        let float = || {
            number
                .as_f64()
                .filter(|value| *value >= 0.0)
                .map(Number::Float)
        };
        let level = number.as_u64().map(Number::from).or_else(float);
        level
            .map(Self)
            .ok_or_else(|| D::Error::custom("expected no negative number"))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Integer")]
pub(super) struct Nanos(pub(super) Duration);

impl TryFrom<Integer> for Nanos {
    type Error = &'static str;

    fn try_from(nanos: Integer) -> Result<Self, Self::Error> {
        duration_of(nanos.0).map(Self).ok_or("expected a duration")
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Seconds(pub(super) Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        // Ten thousand years, which keeps all arithmetic on times in range.
        const LONGEST: f64 = 3.2e11;
        let duration = Duration::try_from_secs_f64(seconds).ok();
        duration
            .filter(|_| seconds <= LONGEST)
            .map(Self)
            .ok_or("expected a number of seconds")
    }
}

/// To the millisecond and from 1970 on, which is what a row can hold.
pub(super) struct Time(pub(super) SystemTime);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time: jiff::Timestamp = Text::deserialize(deserializer)?
            .0
            .parse()
            .map_err(|_| D::Error::custom("expected a time such as 2026-03-01T09:30:00.000Z"))?;
        let millis = u64::try_from(time.as_millisecond());
        let millis = millis.map_err(|_| D::Error::custom("expected a time since 1970"))?;
        Ok(Self(SystemTime::UNIX_EPOCH + Duration::from_millis(millis)))
    }
}

/// An object of strings, in its own order.
#[derive(Default)]
pub(super) struct Texts<'a>(pub(super) Pairs<'a>);

impl<'de: 'a, 'a> Deserialize<'de> for Texts<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Texts<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of strings")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        // Merging compares each with each.
        const MAX_ENTRIES: usize = 1024;
        while let Some((Text(key), Text(value))) = map.next_entry()? {
            if self.0.len() == MAX_ENTRIES {
                return Err(A::Error::custom(format_args!(
                    "more than {MAX_ENTRIES} labels"
                )));
            }
            self.0.push((key, value));
        }
        Ok(self)
    }
}

/// Any JSON value.
pub(super) struct Reading(pub(super) Datum);

impl<'de> Deserialize<'de> for Reading {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Datum;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Datum, E> {
        Ok(Datum::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Datum, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Datum, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Datum, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Datum, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Datum, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Datum, A::Error> {
        let mut items = Vec::new();
        while let Some(Reading(item)) = list.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Datum, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, Reading(value))) = map.next_entry()? {
            entries.push((key, value));
        }
        Ok(Datum::Map(entries.into()))
    }
}
