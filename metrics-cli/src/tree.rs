//! `metertree tree`: where the time went.

use std::path::PathBuf;

use console::Style;
use metertree::Error;
use metertree::data::{Branch, CallTree, MergedRows, Row};
use metertree::report::one_line;

use crate::figures::duration;
use crate::input::{self, Filter};
use crate::table::{Column, Table};
use crate::{Status, terminal};

pub(crate) struct Options {
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) filter: Filter,
    pub(crate) folded: bool,
}

pub(crate) fn run(options: &Options) -> Result<Status, Error> {
    let mut merged = MergedRows::new();
    let summary = input::read(&options.inputs, &options.filter, |row| {
        if row.is_path() {
            merged.add(row);
        }
    })?;
    let paths: Vec<_> = merged.iter().filter_map(Row::path).collect();
    if paths.is_empty() {
        return Err(Error::new(
            "no row is of a call path. Timed functions have those, unless the reporter has \
             `tree: false` or filters them out, or metertree 0.1 wrote the log",
        ));
    }
    let tree = CallTree::new(&paths);
    terminal::print(&if options.folded {
        tree.branches().iter().filter_map(folded).collect()
    } else {
        format!("# {summary}\n{}", table(&tree))
    })?;
    Ok(summary.status())
}

fn table(tree: &CallTree) -> String {
    let numbers = ["calls", "total", "share", "self", "busy", "oldest"].map(Column::Number);
    let mut table = Table::new(
        [Column::Name("where the time went")]
            .into_iter()
            .chain(numbers),
    );
    for branch in tree.branches() {
        let calls = branch.calls();
        // A caller that has not ended, or was filtered out, has no figures of its own.
        let known = |text: String| {
            if calls.count() > 0 {
                text
            } else {
                String::new()
            }
        };
        let share = match 100.0 * branch.share() {
            small @ ..9.95 => format!("{small:.1}%"),
            large => format!("{large:.0}%"),
        };
        let cells = [
            "  ".repeat(branch.depth()) + calls.path().name(),
            known(calls.count().to_string()),
            known(duration(calls.sum())),
            share,
            known(duration(calls.self_time())),
            calls.busy().map(duration).unwrap_or_default(),
            calls.oldest().map(duration).unwrap_or_default(),
        ];
        table.push(cells, Style::new());
    }
    table.for_terminal()
}

/// The names with `;` between them, and the nanoseconds spent in the last one itself. The format
/// has no escape for a `;` in a name.
fn folded(branch: &Branch) -> Option<String> {
    let calls = branch.calls();
    let names: Vec<_> = calls
        .path()
        .names()
        .map(|name| one_line(name).replace(';', ":"))
        .collect();
    let nanos = calls.self_time().as_nanos();
    (nanos > 0).then(|| format!("{} {nanos}\n", names.join(";")))
}
