//! Wall-clock time as text, without a calendar crate.

use std::time::{Duration, SystemTime};

use crate::clock::calendar;

/// The last second that RFC 3339's four-digit year can express.
const END_OF_YEAR_9999: Duration = Duration::from_secs(253_402_300_799);

/// Time since 1970. A clock set earlier than that gives zero.
pub(crate) fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
}

/// UTC to the millisecond: `2023-11-14T22:14:20.000Z`.
pub(crate) fn rfc3339(time: SystemTime) -> String {
    let elapsed = since_epoch(time).min(END_OF_YEAR_9999);
    let seconds = elapsed.as_secs();
    let (year, month, day) = calendar::date((seconds / 86_400) as i64);
    format!(
        "{year:04}-{month:02}-{day:02}T{:02}:{:02}:{:02}.{:03}Z",
        seconds / 3600 % 24,
        seconds / 60 % 60,
        seconds % 60,
        elapsed.subsec_millis()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_date_command() {
        for (millis, text) in [
            (0, "1970-01-01T00:00:00.000Z"),
            (951_782_400_000, "2000-02-29T00:00:00.000Z"),
            (1_700_000_060_007, "2023-11-14T22:14:20.007Z"),
            (1_735_689_599_999, "2024-12-31T23:59:59.999Z"),
            (4_107_542_400_000, "2100-03-01T00:00:00.000Z"),
        ] {
            assert_eq!(
                rfc3339(SystemTime::UNIX_EPOCH + Duration::from_millis(millis)),
                text
            );
        }
    }

    #[test]
    fn a_wild_clock_still_gives_a_valid_time() {
        let epoch = SystemTime::UNIX_EPOCH;
        assert_eq!(
            rfc3339(epoch - Duration::from_secs(5)),
            "1970-01-01T00:00:00.000Z"
        );
        assert_eq!(
            rfc3339(epoch + END_OF_YEAR_9999 * 2),
            "9999-12-31T23:59:59.000Z"
        );
    }
}
