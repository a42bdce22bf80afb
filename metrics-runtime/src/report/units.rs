//! The units in which CSV files and exporters give durations and rates.

use super::Settings;
use crate::Error;
use crate::data::Unit;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Units {
    pub(crate) duration: Unit,
    pub(crate) rate: Unit,
}

impl Units {
    /// Reads `duration-unit` and `rate-unit`, or else Flink's keys for them.
    pub(crate) fn from_settings(settings: &Settings) -> Result<Self, Error> {
        let all: Vec<_> = Unit::of_time().collect();
        let read = |key, flink_key| -> Result<_, Error> {
            Ok((settings.choice(key, &all)?).or(settings.choice(flink_key, &all)?))
        };
        Ok(Self {
            duration: read("duration-unit", "durationConversion")?.unwrap_or(Unit::MILLISECOND),
            rate: read("rate-unit", "rateConversion")?.unwrap_or(Unit::SECOND),
        })
    }

    pub(crate) fn rate(self, per_second: f64) -> f64 {
        per_second * (self.rate.size as f64 / Unit::SECOND.size as f64)
    }

    /// Such as `events/second`.
    pub(crate) fn rate_name(self, counted: &str) -> String {
        format!("{counted}/{}", self.rate.plural().trim_end_matches('s'))
    }
}
