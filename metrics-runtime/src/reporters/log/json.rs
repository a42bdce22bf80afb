//! One [`Row`] for each series and call path of an interval.

use super::sorted;
use crate::data::Row;
use crate::data::row::Origin;
use crate::error::Error;
use crate::report::{Batch, Settings};

/// Makes one reporter's rows, and numbers them so that a reader can tell a copy.
#[derive(Default)]
pub(super) struct Rows {
    has_buckets: bool,
    next_seq: u64,
}

impl Rows {
    pub(super) fn from_settings(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            has_buckets: settings.flag("buckets")?.unwrap_or(true),
            next_seq: 0,
        })
    }

    pub(super) fn lines(&mut self, batch: &Batch<'_>) -> Vec<String> {
        self.of(batch).map(|row| row.to_string()).collect()
    }

    /// The series in the order of their names, then the paths.
    pub(super) fn of<'a>(&mut self, batch: &Batch<'a>) -> impl Iterator<Item = Row<'a>> {
        let (snapshot, context) = (batch.snapshot(), batch.context());
        let series = sorted(batch, |_| true).into_iter().map(|(name, series)| {
            let variables = context.naming().variables(series.id()).into_iter();
            Row {
                variables: variables
                    .map(|(key, value)| (key.into(), value.into()))
                    .collect(),
                ..Row::of_series(snapshot, name.into(), series)
            }
        });
        let mut paths: Vec<_> = snapshot.paths().iter().collect();
        paths.sort_unstable_by_key(|calls| calls.path());
        let paths = paths.into_iter().map(|calls| Row::of_path(snapshot, calls));

        // A forked child has another, so it is asked each time. WebAssembly has none.
        let pid = cfg!(not(target_family = "wasm")).then(std::process::id);
        series.chain(paths).map(move |mut row| {
            row.origin = Origin {
                host: Some(context.task().host().into()),
                pid,
                run: Some(context.run()),
                reporter: Some(context.name().into()),
                seq: Some(self.next_seq),
            };
            self.next_seq += 1;
            if !self.has_buckets {
                row.drop_buckets();
            }
            row
        })
    }
}
