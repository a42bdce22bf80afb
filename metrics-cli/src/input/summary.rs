//! What was read, and what was left out.

use std::collections::BTreeSet;
use std::fmt;
use std::time::SystemTime;

use jiff::Timestamp;
use metertree::data::{Row, Sighting};

use crate::Status;
use crate::terminal::{self, counted};

/// From the first time to the last.
#[derive(Clone, Copy, Default)]
struct Period(Option<(SystemTime, SystemTime)>);

impl Period {
    fn include(&mut self, row: &Row<'_>) {
        let (start, end) = self.0.unwrap_or((row.start(), row.time()));
        self.0 = Some((start.min(row.start()), end.max(row.time())));
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |time| Timestamp::try_from(time).unwrap_or_default();
        match self.0 {
            Some((start, end)) => write!(f, "{:.0} to {:.0}", shown(start), shown(end)),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Summary {
    pub(super) found: u64,
    found_period: Period,
    pub(super) taken: u64,
    taken_period: Period,
    hosts: BTreeSet<String>,
    repeated: u64,
    of_other_reporters: u64,
    /// Runs in which such rows cover a time that the counted reporter's do not.
    uncovered: u64,
    torn: u64,
    first_torn: String,
    pub(super) bad: u64,
    /// A file could not be read to its end.
    pub(super) is_incomplete: bool,
}

impl Summary {
    pub(super) fn add_found(&mut self, row: &Row<'_>) {
        self.found += 1;
        self.found_period.include(row);
    }

    pub(super) fn add_torn(&mut self, place: impl Fn() -> String) {
        if self.torn == 0 {
            self.first_torn = place();
        }
        self.torn += 1;
    }

    /// Counts the row as taken or as left out, and says which.
    pub(super) fn admits(&mut self, row: &Row<'_>, sighting: Sighting) -> bool {
        match sighting {
            Sighting::New => {
                self.taken += 1;
                self.taken_period.include(row);
                if let Some(host) = row.host().filter(|host| !self.hosts.contains(*host)) {
                    self.hosts.insert(host.to_owned());
                }
            }
            Sighting::OtherReporter => self.of_other_reporters += 1,
            _ => self.repeated += 1,
        }
        sighting == Sighting::New
    }

    pub(super) fn met_damage(&self) -> bool {
        self.is_incomplete || self.bad > 0
    }

    pub(super) fn why_none_was_taken(&self) -> String {
        let (rows, period) = (counted(self.found, "row"), self.found_period);
        format!("--since, --until and --name leave none of {rows}, which cover {period}")
    }

    /// The ways in which the result may fall short of what happened.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let (torn, bad) = (
            counted(self.torn, "torn line"),
            counted(self.bad, "bad line"),
        );
        [
            (self.torn > 0).then(|| format!("skipped {torn}, first at {}", self.first_torn)),
            (self.bad > 0).then(|| format!("skipped {bad}")),
            self.is_incomplete
                .then(|| "some input could not be read".into()),
            (self.uncovered > 0).then(|| {
                format!(
                    "in {}, a reporter that was left out covers more time than the one that was \
                     counted; name its files first",
                    counted(self.uncovered, "run")
                )
            }),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub(super) fn set_uncovered(&mut self, runs: usize) {
        self.uncovered = runs as u64;
    }

    pub(super) fn tell_what_was_left_out(&self) {
        if self.repeated > 0 {
            terminal::note(format_args!(
                "left out {}",
                counted(self.repeated, "duplicate row")
            ));
        }
        if self.of_other_reporters > 0 {
            terminal::note(format_args!(
                "left out {} in which a second reporter tells of the same events",
                counted(self.of_other_reporters, "row")
            ));
        }
        self.warnings().iter().for_each(terminal::warning);
    }

    pub(crate) fn status(&self) -> Status {
        if self.is_incomplete {
            Status::Failure
        } else {
            Status::Success
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.taken_period, counted(self.taken, "row"))?;
        match self.hosts.len() {
            0 => Ok(()),
            hosts => write!(f, " from {}", counted(hosts as u64, "host")),
        }
    }
}
