//! The `csv` reporter: one file for each series and one row for each report, as in Dropwizard.

mod folder;
mod name;
mod row;

use std::collections::HashMap;
use std::{fs, io};

use crate::Error;
use crate::data::{Kind, Series, SeriesId, Snapshot};
use crate::registry::Problem;
use crate::report::timestamp::since_epoch;
use crate::report::units::Units;
use crate::report::{Batch, Context, Reporter, Settings};
use crate::window::Averages;
use folder::{Claim, Folder};
use name::Stems;
use row::Layout;

/// Files outlive their series, so labels that come and go would fill a disk with them.
const DEFAULT_MAX_FILES: usize = 10_000;

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let units = Units::from_settings(settings)?;
    let path = settings.required("path", Settings::text)?;
    if path.trim().is_empty() {
        return Err(settings.invalid("path", "is empty; name the folder for the files"));
    }
    // The program may change its directory later.
    let path = std::path::absolute(path).map_err(|why| settings.invalid("path", why))?;
    let max_files = settings.parse("max-files")?.unwrap_or(DEFAULT_MAX_FILES);
    if max_files == 0 {
        return Err(settings.invalid("max-files", "the least is 1"));
    }
    Ok(Box::new(Csv {
        folder: Folder::new(path, max_files),
        context: None,
        units,
        series: HashMap::new(),
    }))
}

struct Csv {
    folder: Folder,
    context: Option<Context>,
    units: Units,
    series: HashMap<SeriesId, Files>,
}

/// What the reporter remembers of one series.
#[derive(Default)]
struct Files {
    values: Option<Claim>,
    outcomes: Option<Claim>,
    /// For a timer that keeps no rates: its calls so far, and averages fed once a report.
    estimate: Option<(u64, Averages)>,
}

impl Files {
    /// The mean rate and the three moving averages.
    fn rates(&mut self, series: &Series, snapshot: &Snapshot) -> [f64; 4] {
        let (mean, [one, five, fifteen]) = match series.rates() {
            Some(rates) => (rates.mean, rates.moving),
            None => {
                let (count, averages) = self
                    .estimate
                    .get_or_insert_with(|| (0, Averages::new(snapshot.start().monotonic())));
                *count = count.wrapping_add(series.interval().count().unwrap_or(0));
                averages.advance(snapshot.end().monotonic(), *count);
                (averages.mean(), averages.moving())
            }
        };
        [mean, one, five, fifteen]
    }
}

impl Csv {
    fn write(&mut self, series: &Series, batch: &Batch<'_>) -> io::Result<()> {
        let (id, layout) = (series.id(), Layout::of(series.id()));
        let time = since_epoch(batch.time()).as_secs();
        let files = self.series.entry(id.clone()).or_default();
        let row = layout.row(
            time,
            series,
            files.rates(series, batch.snapshot()),
            self.units,
        );

        let mut append = |claim: &mut Option<Claim>, suffix, header, row: &str| {
            if claim.is_none() {
                *claim = (self.folder).claim(&Stems::of(id, batch.naming()), suffix, header)?;
            }
            match (claim, &self.context) {
                (Some(claim), _) => return self.folder.append(claim, row),
                (None, Some(context)) => warn_of_full_folder(context, &self.folder, id),
                (None, None) => {}
            }
            Ok(())
        };
        append(&mut files.values, "", layout.header(), &row)?;
        if id.kind() == Kind::Function {
            let row = row::outcomes(time, series.total().calls());
            append(&mut files.outcomes, "~outcomes", row::OUTCOMES_HEADER, &row)?;
        }
        Ok(())
    }
}

fn warn_of_full_folder(context: &Context, folder: &Folder, id: &SeriesId) {
    context.registry().problem(Problem::OVERFLOW, folder.path(), || {
        format!(
            "the CSV folder {} has reached its {} files, so {id} and further series get none; move \
             old files away, filter the series, or raise `max-files`",
            folder.path().display(),
            folder.max_files
        )
    });
}

impl Reporter for Csv {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        self.context = Some(context.clone());
        self.ready()
    }

    fn ready(&mut self) -> Result<(), Error> {
        let path = self.folder.path();
        fs::create_dir_all(path).map_err(|error| {
            Error::new(format!(
                "cannot create the CSV folder {}: {error}",
                path.display()
            ))
        })
    }

    fn removed(&mut self, id: &SeriesId) {
        if let Some(Files {
            values, outcomes, ..
        }) = self.series.remove(id)
        {
            values
                .iter()
                .chain(&outcomes)
                .for_each(|claim| self.folder.release(claim));
        }
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.folder.forget_count();
        // In a fixed order, so that of two series with one name the same gets it in every run.
        let mut all: Vec<&Series> = batch.snapshot().iter().collect();
        all.sort_unstable_by_key(|series| series.id());

        let mut failures = all.into_iter().filter_map(|series| {
            self.write(series, batch)
                .err()
                .map(|error| (series.id(), error))
        });
        let Some((id, error)) = failures.next() else {
            return Ok(());
        };
        // Counting also writes the rest: one bad file must not cost the others their rows.
        let count = 1 + failures.count();
        let folder = self.folder.path().display();
        Err(Error::new(format!(
            "cannot write {count} series to the CSV folder {folder}, of which the first is {id}: {error}"
        )))
    }
}
