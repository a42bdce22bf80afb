//! The time zone whose minutes, hours and midnights the lines follow.

use std::str::FromStr;

#[derive(Clone, Debug)]
pub(super) enum Zone {
    /// Seconds east of UTC.
    Fixed(i64),
    #[cfg(feature = "time-zones")]
    Named(jiff::tz::TimeZone),
}

impl Zone {
    pub(super) const UTC: Self = Self::Fixed(0);

    /// What the zone's clocks show at a Unix time, in seconds since they showed 1970.
    pub(super) fn local(&self, unix_s: i64) -> i64 {
        let offset = match self {
            Self::Fixed(offset) => *offset,
            #[cfg(feature = "time-zones")]
            Self::Named(zone) => jiff::Timestamp::from_second(unix_s)
                .map_or(0, |time| zone.to_offset(time).seconds().into()),
        };
        unix_s.saturating_add(offset)
    }

    #[cfg(feature = "time-zones")]
    fn named(name: &str) -> Result<Self, String> {
        let zone = if name.eq_ignore_ascii_case("system") {
            jiff::tz::TimeZone::try_system()
        } else {
            jiff::tz::TimeZone::get(name)
        };
        zone.map(Self::Named).map_err(|error| {
            format!("{error}; write UTC, system, an offset such as +08:00 or a name such as Asia/Shanghai")
        })
    }

    #[cfg(not(feature = "time-zones"))]
    fn named(name: &str) -> Result<Self, String> {
        Err(format!(
            "{name:?} is neither UTC nor an offset such as +08:00; \
             named zones and `system` need metertree's Cargo feature `time-zones`"
        ))
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let upper = text.to_ascii_uppercase();
        let offset = ["UTC", "GMT", "Z"]
            .iter()
            .find_map(|name| upper.strip_prefix(name));
        let (sign, digits) = match offset.unwrap_or(&upper).split_at_checked(1) {
            Some(("+", digits)) => (1, digits),
            Some(("-", digits)) => (-1, digits),
            _ if offset == Some("") => return Ok(Self::UTC),
            _ => return Self::named(text),
        };
        offset_seconds(digits)
            .map(|seconds| Self::Fixed(sign * seconds))
            .ok_or_else(|| {
                format!("{text:?} is not an offset between -18:00 and +18:00, such as +05:30")
            })
    }
}

/// Reads `8`, `08`, `0530` or `5:30`.
fn offset_seconds(text: &str) -> Option<i64> {
    let (hours, minutes) = match text.split_once(':') {
        Some(parts) => parts,
        None if text.len() == 4 => text.split_at_checked(2)?,
        None => (text, "00"),
    };
    let digits_only = hours
        .bytes()
        .chain(minutes.bytes())
        .all(|byte| byte.is_ascii_digit());
    if !digits_only || hours.len() > 2 || minutes.len() != 2 {
        return None;
    }
    let (hours, minutes): (i64, i64) = (hours.parse().ok()?, minutes.parse().ok()?);
    let seconds = hours * 3600 + minutes * 60;
    (minutes < 60 && seconds <= 18 * 3600).then_some(seconds)
}

#[cfg(test)]
mod tests {
    use super::Zone;

    #[test]
    fn offsets_are_read_as_people_write_them() {
        for (text, minutes) in [
            ("utc", 0),
            ("Z", 0),
            ("+8", 480),
            ("GMT+08:00", 480),
            ("+0530", 330),
            ("UTC-3:30", -210),
        ] {
            assert_eq!(
                text.parse::<Zone>().unwrap().local(0),
                minutes * 60,
                "{text}"
            );
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in [
            "",
            "+",
            "++8",
            "+19",
            "+08:60",
            "+8:5",
            "+530",
            "+é12",
            "8",
            "Mars/Olympus",
        ] {
            assert!(text.parse::<Zone>().is_err(), "{text}");
        }
    }
}
