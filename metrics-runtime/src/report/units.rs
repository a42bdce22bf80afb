//! The units in which CSV files and exporters give durations and rates.

use super::Settings;
use crate::Error;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Units {
    pub(crate) duration: Unit,
    pub(crate) rate: Unit,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit {
    pub(crate) singular: &'static str,
    pub(crate) nanos: f64,
}

impl Units {
    /// Reads `duration-unit` and `rate-unit`, or else Flink's keys for them.
    pub(crate) fn from_settings(settings: &Settings) -> Result<Self, Error> {
        let unit = |plural: &'static str, nanos| {
            let singular = &plural[..plural.len() - 1];
            (plural, Unit { singular, nanos })
        };
        let all @ [_, _, (_, millisecond), (_, second), ..] = [
            unit("nanoseconds", 1.0),
            unit("microseconds", 1e3),
            unit("milliseconds", 1e6),
            unit("seconds", 1e9),
            unit("minutes", 60e9),
            unit("hours", 3_600e9),
            unit("days", 86_400e9),
        ];
        let read = |key, flink_key| -> Result<_, Error> {
            Ok((settings.choice(key, &all)?).or(settings.choice(flink_key, &all)?))
        };
        Ok(Self {
            duration: read("duration-unit", "durationConversion")?.unwrap_or(millisecond),
            rate: read("rate-unit", "rateConversion")?.unwrap_or(second),
        })
    }

    pub(crate) fn rate(self, per_second: f64) -> f64 {
        per_second * (self.rate.nanos / 1e9)
    }
}
