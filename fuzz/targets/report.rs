//! The reader of JSON reports: rows are found, merged, written and read again.

#![no_main]

use metertree::data::{CallTree, MergedRows, Row, SeenRows, Statistic};

fn reads_back(row: &Row<'_>) {
    let line = row.to_string();
    let again = Row::parse(&line).unwrap_or_else(|error| panic!("{error}: {line}"));
    assert_eq!((again.series(), again.count()), (row.series(), row.count()));
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut merged, mut seen) = (MergedRows::new(), SeenRows::new());
    for line in text.lines() {
        Row::find_in(line, |row| {
            let Ok(row) = row else { return };
            reads_back(&row);
            seen.insert(&row);
            merged.add(&row);
        });
    }
    seen.runs_counted_in_part();
    for row in merged.iter() {
        for name in ["mean", "max", "p99", "rate"] {
            row.statistic(name.parse::<Statistic>().unwrap());
        }
    }
    CallTree::new(&Vec::from_iter(merged.iter().filter_map(Row::path)));
});
