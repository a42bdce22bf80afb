//! Works out, from one snapshot to the next, which series have come and gone.

use std::collections::HashSet;

use crate::data::{Series, SeriesId, Snapshot};

/// The series that a reporter has been told of.
#[derive(Default)]
pub(super) struct Roster(HashSet<SeriesId>);

impl Roster {
    /// Takes in the series that are new in `snapshot`.
    pub(super) fn arrivals(&mut self, snapshot: &Snapshot) -> Vec<SeriesId> {
        let ids = snapshot.iter().map(Series::id);
        let new: Vec<SeriesId> = ids.filter(|id| !self.0.contains(*id)).cloned().collect();
        self.0.extend(new.iter().cloned());
        new
    }

    /// Lets go of the series that have ended. Follows `arrivals` for the same snapshot.
    pub(super) fn departures(&mut self, snapshot: &Snapshot) -> Vec<SeriesId> {
        let mut gone = Vec::new();
        // Beyond a cap, removed series are folded into an overflow series and have no last row.
        if self.0.len() > snapshot.iter().len() {
            let present: HashSet<&SeriesId> = snapshot.iter().map(Series::id).collect();
            gone.extend(self.0.extract_if(|id| !present.contains(id)));
        }
        let removed = snapshot.iter().filter(|series| series.is_removed());
        gone.extend(removed.filter_map(|series| self.0.take(series.id())));
        gone
    }
}
