//! When the `rocketmq` format prints.

use metertree::{ManualClock, Stats};

use crate::{NEW_YEAR, StatsLog, registry_at, start, unix};

struct Watch {
    clock: ManualClock,
    log: StatsLog,
    stats: Stats,
}

impl Watch {
    fn new(zone: &str, unix_s: u64) -> Self {
        let (clock, registry) = registry_at(unix_s);
        let stats = registry.root().metric("PUTS");
        Self {
            log: StatsLog::open(&clock, &registry, zone),
            clock,
            stats,
        }
    }

    /// Runs with four messages a second, and returns each line with its Unix time.
    fn run(&mut self, seconds: u64, step: u64) -> Vec<(u64, String)> {
        let mut lines = Vec::new();
        for _ in 0..seconds / step {
            self.stats.add(4 * step as i64, step as i64);
            let written = self.log.after(step);
            let time = self
                .clock
                .now()
                .wall()
                .duration_since(unix(0))
                .unwrap()
                .as_secs();
            lines.extend(written.into_iter().map(|line| (time, line)));
        }
        lines
    }
}

/// When lines for a period were printed, in seconds after `origin`.
fn times(lines: &[(u64, String)], period: &str, origin: u64) -> Vec<i64> {
    let of_period = lines.iter().filter(|(_, line)| line.contains(period));
    of_period
        .map(|(time, _)| *time as i64 - origin as i64)
        .collect()
}

#[test]
fn a_step_forward_over_midnight_realigns_and_loses_no_day() {
    let mut watch = Watch::new("UTC", NEW_YEAR - 600);
    watch.run(130, 1);
    watch.clock.set_wall(unix(NEW_YEAR + 23));
    let lines = watch.run(200, 1);
    assert_eq!(times(&lines, "Minute", NEW_YEAR), [120, 180]);
    assert_eq!(times(&lines, "Hour", NEW_YEAR), [120]);
    assert_eq!(times(&lines, "Day", NEW_YEAR), [120]);
    assert_eq!(
        lines[0].1,
        "[PUTS] [] Stats In One Minute, SUM: 240 TPS: 4.00 AVGPT: 4.00"
    );
}

#[test]
fn a_step_back_over_midnight_does_not_print_the_day_twice() {
    let mut watch = Watch::new("UTC", NEW_YEAR - 60);
    assert_eq!(times(&watch.run(70, 1), "Day", NEW_YEAR), [0]);
    watch.clock.set_wall(unix(NEW_YEAR - 137));
    let lines = watch.run(200, 1);
    assert_eq!(times(&lines, "Minute", NEW_YEAR), [-60, 0, 60]);
    assert_eq!(lines.len(), 3);
    assert!(
        lines
            .iter()
            .all(|(_, line)| line.ends_with("SUM: 240 TPS: 4.00 AVGPT: 4.00"))
    );
}

#[test]
fn a_clock_set_back_by_a_year_goes_on_printing() {
    let last_year = NEW_YEAR - 365 * 86_400;
    let mut watch = Watch::new("UTC", NEW_YEAR - 60);
    watch.run(120, 10);
    watch.clock.set_wall(unix(last_year - 120));
    let lines = watch.run(3720, 10);
    assert_eq!(times(&lines, "Minute", last_year).len(), 62);
    assert_eq!(times(&lines, "Hour", last_year), [0, 3600]);
    assert_eq!(times(&lines, "Day", last_year), [0]);
}

#[test]
fn a_long_suspend_prints_each_period_once_and_a_flush_nothing() {
    let mut watch = Watch::new("UTC", NEW_YEAR);
    assert_eq!(watch.log.after(400 * 86_400 + 7).len(), 3);
    watch.log.pipeline.flush().unwrap();
    assert_eq!(watch.log.after(1).len(), 0);
}

#[test]
fn a_bad_zone_is_an_error_that_names_the_key() {
    let (_, registry) = registry_at(NEW_YEAR);
    let folder = tempfile::tempdir().unwrap();
    let error = |zone| {
        let config = StatsLog::config(&folder.path().join("stats.log"), zone);
        start(&registry, config).unwrap_err().to_string()
    };
    assert!(error("+25:00").contains("metrics.reporter.stats.time-zone"));
    assert!(error("Mars/Olympus").contains("Mars/Olympus"));
    #[cfg(not(feature = "time-zones"))]
    assert!(error("Europe/Berlin").contains("`time-zones`"));
}

#[cfg(feature = "time-zones")]
#[test]
fn days_and_hours_follow_daylight_saving() {
    // The local midnight before each change, and the hours until the next ones.
    for (zone, midnight, days) in [
        ("America/New_York", 1_710_046_800, [23, 47]),
        ("America/New_York", 1_730_606_400, [25, 49]),
        // Midnight is skipped, and then repeated.
        ("America/Santiago", 1_725_681_600, [24, 47]),
        ("America/Havana", 1_730_520_000, [24, 49]),
    ] {
        let lines = Watch::new(zone, midnight).run(49 * 3600, 300);
        assert_eq!(
            times(&lines, "Day", midnight),
            days.map(|hours| hours * 3600),
            "{zone}"
        );
        let hours: Vec<i64> = (1..=49).map(|hour| hour * 3600).collect();
        assert_eq!(times(&lines, "Hour", midnight), hours, "{zone}");
    }
}

#[cfg(feature = "time-zones")]
#[test]
fn hours_follow_a_change_of_half_an_hour() {
    // Midnight on 6 October 2024; at 02:00 it becomes 02:30.
    let midnight = 1_728_135_000;
    let lines = Watch::new("Australia/Lord_Howe", midnight).run(4 * 3600, 60);
    assert_eq!(times(&lines, "Hour", midnight), [3600, 9000, 12_600]);
}
