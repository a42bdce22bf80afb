//! Between [`Datum`] and JSON.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use crate::data::Datum;
use crate::net::server::Response;

/// What lies deeper than this becomes `null`, so that any decoder can read the rest.
const MAX_DEPTH: usize = 32;

pub(super) const CONTENT_TYPE: &str = "application/json";

pub(super) fn respond(status: u16, body: &impl Serialize) -> Response {
    match serde_json::to_vec(body) {
        Ok(body) => Response::new(status, CONTENT_TYPE, body),
        Err(why) => Response::text(500, &why.to_string()),
    }
}

pub(super) fn epoch_millis(time: SystemTime) -> u64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(super) fn from_epoch_millis(millis: u64) -> SystemTime {
    (UNIX_EPOCH.checked_add(Duration::from_millis(millis))).unwrap_or(UNIX_EPOCH)
}

/// NaN and the infinities become `null`, as JSON has no other word for them.
pub(super) fn from_datum(datum: &Datum) -> Json {
    from_datum_at(datum, 0)
}

fn from_datum_at(datum: &Datum, depth: usize) -> Json {
    let inner = |datum| from_datum_at(datum, depth + 1);
    match datum {
        _ if depth > MAX_DEPTH => Json::Null,
        Datum::Null => Json::Null,
        Datum::Bool(value) => (*value).into(),
        Datum::Int(value) => (*value).into(),
        Datum::UInt(value) => (*value).into(),
        Datum::Float(value) => (*value).into(),
        Datum::Text(text) => (**text).into(),
        Datum::List(items) => items.iter().map(inner).collect(),
        Datum::Map(entries) => (entries.iter().map(|(key, datum)| (key, inner(datum)))).collect(),
    }
}

fn to_datum(json: Json) -> Datum {
    match json {
        Json::Null => Datum::Null,
        Json::Bool(value) => value.into(),
        Json::Number(number) => match number.as_i128() {
            Some(integer) => integer.into(),
            None => number.as_f64().into(),
        },
        Json::String(text) => text.into(),
        Json::Array(items) => Datum::List(items.into_iter().map(to_datum).collect()),
        Json::Object(entries) => Datum::map(entries.into_iter().map(|(k, v)| (k, to_datum(v)))),
    }
}

/// For `#[serde(with)]`.
pub(super) mod datum {
    use super::*;

    pub(in crate::reporters::admin) fn is_null(datum: &Datum) -> bool {
        *datum == Datum::Null
    }

    pub(in crate::reporters::admin) fn serialize<S: Serializer>(
        datum: &Datum,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        from_datum(datum).serialize(serializer)
    }

    pub(in crate::reporters::admin) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Datum, D::Error> {
        Json::deserialize(deserializer).map(to_datum)
    }
}

/// For `#[serde(with)]`. A kind that a later version adds is read as custom.
pub(super) mod kind {
    use super::*;
    use crate::data::Kind::{self, *};

    pub(in crate::reporters::admin) fn name(kind: Kind) -> String {
        kind.to_string().replace(' ', "_")
    }

    pub(in crate::reporters::admin) fn serialize<S: Serializer>(
        kind: &Kind,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&name(*kind))
    }

    pub(in crate::reporters::admin) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Kind, D::Error> {
        let given = String::deserialize(deserializer)?;
        let known = [
            Counter,
            SignedCounter,
            Gauge,
            Histogram,
            Timer,
            Function,
            Meter,
            Stats,
        ];
        Ok((known.into_iter().find(|kind| name(*kind) == given)).unwrap_or(Custom))
    }
}
