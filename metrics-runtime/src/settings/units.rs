//! Durations and sizes as people write them.

use std::time::Duration;

use super::{quoted, suggestion};
use crate::data::{Dimension, Unit};

const SECOND: u128 = Unit::SECOND.size as u128;

/// Reads a whole number and a unit, such as `10 s` or `500 MILLISECONDS`.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let examples = "`500 ms`, `10 s` or `5 min`";
    let nanos = parse_amount(text, Dimension::Time, "a duration", examples)?;
    let seconds = u64::try_from(nanos / SECOND).map_err(|_| too_large(text))?;
    Ok(Duration::new(seconds, (nanos % SECOND) as u32))
}

/// Reads a whole number and a unit, such as `10 MB`. Units are powers of 1,024.
pub(super) fn parse_bytes(text: &str) -> Result<u64, String> {
    let bytes = parse_amount(text, Dimension::Size, "a size", "`512 KB` or `10 MB`")?;
    u64::try_from(bytes).map_err(|_| too_large(text))
}

fn parse_amount(text: &str, of: Dimension, what: &str, examples: &str) -> Result<u128, String> {
    let text = text.trim();
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digits);
    let unit = unit.trim_start().to_lowercase();
    let shown = quoted(text);
    if number.is_empty() || !unit.chars().all(char::is_alphabetic) {
        return Err(format!(
            "{shown} is not {what}; write a whole number and one unit, such as {examples}"
        ));
    }
    // Flink's short forms, in which a bare duration is in milliseconds.
    let name = match (of, unit.as_str()) {
        (Dimension::Time, "") => "ms".to_owned(),
        (Dimension::Time, "m") => "min".to_owned(),
        (Dimension::Size, "" | "k" | "m" | "g" | "t") => format!("{unit}b"),
        _ => unit.clone(),
    };
    let Some(found) = Unit::in_setting(&name).filter(|found| found.dimension == of) else {
        let names = Unit::spellings().filter_map(|(name, it)| (it.dimension == of).then_some(name));
        let hint = suggestion(&unit, names.filter(|name| name.len() > 1));
        return Err(format!(
            "{shown} has an unknown unit (write {what} such as {examples}){hint}"
        ));
    };
    let number: i64 = number.parse().map_err(|_| too_large(text))?;
    Ok(u128::from(number.unsigned_abs()) * u128::from(found.size))
}

fn too_large(text: &str) -> String {
    format!("{} is too large", quoted(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_scales_its_number() {
        let mut random = fastrand::Rng::with_seed(4);
        for (scale, names) in [
            (1, "ns nano nanos nanosecond nanoseconds"),
            (
                1_000,
                "us \u{b5}s \u{3bc}s micro micros microsecond microseconds",
            ),
            (1_000_000, " ms milli millis millisecond milliseconds"),
            (SECOND, "s sec secs second seconds"),
            (60 * SECOND, "m min mins minute minutes"),
            (3_600 * SECOND, "h hr hrs hour hours"),
            (86_400 * SECOND, "d day days"),
        ] {
            for name in names.split(' ') {
                let number = random.u32(..);
                let gap = ["", " ", "\t", "\u{a0}"][random.usize(..4)];
                let text = format!(" {number}{gap}{} ", name.to_ascii_uppercase());
                let parsed = parse_duration(&text).unwrap();
                assert_eq!(parsed.as_nanos(), u128::from(number) * scale, "{text}");
            }
        }
    }

    #[test]
    fn sizes_are_binary_and_checked() {
        assert_eq!(parse_bytes("2 MB"), Ok(2 << 20));
        assert_eq!(parse_bytes("3t"), Ok(3 << 40));
        assert_eq!(parse_bytes("100"), Ok(100));
        assert!(parse_bytes("1.5 MB").unwrap_err().contains("whole number"));
        assert!(
            parse_bytes("99999999 TB")
                .unwrap_err()
                .contains("too large")
        );
    }

    #[test]
    fn a_misspelt_unit_gets_a_suggestion() {
        let why = parse_duration("10 secnods").unwrap_err();
        assert!(why.ends_with("did you mean `seconds`?"), "{why}");
    }
}
