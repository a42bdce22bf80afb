//! Streams the rows of all inputs: each once, and only those that the filter takes.

mod files;
mod summary;

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use metertree::Error;
use metertree::data::{Row, SeenRows, Selector};

pub(crate) use files::is_standard_stream;
use files::{Line, MAX_LINE_BYTES, Source};
pub(crate) use summary::Summary;

use crate::terminal;

/// Further bad lines are only counted.
const MAX_MESSAGES: u64 = 20;

const HOW_TO_GET_ROWS: &str = "The command reads one JSON row a line, not text reports; to get those, configure \
    `metrics.reporter.file: {type: log, format: json, path: metrics.log}`";

pub(crate) struct Filter {
    pub(crate) since: Option<SystemTime>,
    pub(crate) until: Option<SystemTime>,
    pub(crate) names: Vec<Selector>,
}

impl Filter {
    fn takes_time(&self, row: &Row<'_>) -> bool {
        self.since.is_none_or(|since| row.time() > since)
            && self.until.is_none_or(|until| row.time() <= until)
    }

    fn takes_name(&self, row: &Row<'_>) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| row.matches(name))
    }
}

/// Gives `take` each row, and says on standard error what was left out. It is an error if no row
/// remains.
pub(crate) fn read(
    inputs: &[PathBuf],
    filter: &Filter,
    take: impl FnMut(&Row<'_>),
) -> Result<Summary, Error> {
    let sources = files::sources(inputs)?;
    let mut reading = Reading {
        filter,
        take,
        seen: SeenRows::new(),
        summary: Summary::default(),
        progress: progress_bar(&sources),
    };
    let mut without_rows = Vec::new();
    for source in &sources {
        let found_before = reading.summary.found;
        if let Err(error) = reading.file(source) {
            reading.summary.is_incomplete = true;
            reading.progress.suspend(|| terminal::error(error));
        } else if reading.summary.found == found_before && !source.is_in_folder {
            without_rows.push(source);
        }
    }
    reading.progress.finish_and_clear();

    let mut summary = reading.summary;
    summary.set_uncovered(reading.seen.runs_counted_in_part());
    summary.tell_what_was_left_out();
    let names: Vec<_> = inputs
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    let names = names.join(", ");
    if summary.found == 0 {
        let advice = if summary.met_damage() {
            ""
        } else {
            HOW_TO_GET_ROWS
        };
        let message = format!("{names}: found no JSON rows that can be read. {advice}");
        return Err(Error::new(message.trim_end()));
    }
    for source in without_rows {
        terminal::warning(format_args!(
            "{source}: found no JSON rows. {HOW_TO_GET_ROWS}"
        ));
    }
    if summary.taken == 0 {
        return Err(Error::new(format!(
            "{names}: {}",
            summary.why_none_was_taken()
        )));
    }
    Ok(summary)
}

/// It draws only on a terminal.
fn progress_bar(sources: &[Source]) -> ProgressBar {
    let (bar, template) = match sources.iter().map(|source| source.bytes).sum() {
        Some(bytes) => (
            ProgressBar::new(bytes),
            "{wide_bar} {bytes} of {total_bytes}",
        ),
        None => (ProgressBar::no_length(), "{bytes} read"),
    };
    let style = ProgressStyle::with_template(template).expect("both templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

struct Reading<'a, F> {
    filter: &'a Filter,
    take: F,
    seen: SeenRows,
    summary: Summary,
    progress: ProgressBar,
}

impl<F: FnMut(&Row<'_>)> Reading<'_, F> {
    fn file(&mut self, source: &Source) -> Result<(), String> {
        let opened = source.open(&self.progress);
        let mut lines = opened.map_err(|error| format!("{source}: {error}"))?;
        let is_gzip = lines.is_gzip;
        let found_before = self.summary.found;
        for number in 1_u64.. {
            let place = || format!("{source}:{number}");
            let broken = |error: io::Error| {
                let what = if is_gzip {
                    "the gzip data is corrupt"
                } else {
                    "cannot read on"
                };
                format!(
                    "{}: {what} ({error}), so the rest of the file is missing",
                    place()
                )
            };
            match lines.next().map_err(broken)? {
                Some(Line::Whole(bytes)) => self.line(bytes, place),
                Some(Line::TooLong) => {
                    let limit = MAX_LINE_BYTES >> 20;
                    self.skip(place(), format!("the line is longer than {limit} MiB"));
                }
                None => break,
            }
        }
        // An archive that was unpacked under its old name is fine.
        let extension = source.path.extension().and_then(|text| text.to_str());
        match extension.filter(|_| !is_gzip && self.summary.found == found_before) {
            Some("gz") if source.bytes != Some(0) => {
                Err(format!("{source}:1: the gzip header is corrupt"))
            }
            Some(packing @ ("zst" | "xz" | "bz2" | "zip")) => Err(format!(
                "{source}: cannot read .{packing} files; unpack it first"
            )),
            _ => Ok(()),
        }
    }

    fn line(&mut self, bytes: &[u8], place: impl Fn() -> String) {
        // The strict check is much the faster one.
        let line = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from);
        Row::find_in(&line, |found| match found {
            Ok(row) => self.row(&row),
            Err(error) if error.is_torn() => self.summary.add_torn(&place),
            Err(error) => self.skip(place(), error.to_string()),
        });
    }

    fn row(&mut self, row: &Row<'_>) {
        self.summary.add_found(row);
        if !self.filter.takes_time(row) {
            return;
        }
        // Before the names are filtered, since rows without gaps take no room to remember.
        let sighting = self.seen.insert(row);
        if self.filter.takes_name(row) && self.summary.admits(row, sighting) {
            (self.take)(row);
        }
    }

    fn skip(&mut self, place: String, why: String) {
        self.summary.bad += 1;
        if self.summary.bad <= MAX_MESSAGES {
            self.progress
                .suspend(|| terminal::warning(format_args!("{place}: {why}")));
        }
    }
}
