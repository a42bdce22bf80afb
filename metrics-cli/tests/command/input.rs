//! Logs as people have them, and damaged ones.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::{Folder, assert_has, record, row};

/// A line for each minute, with 1, 2, 4, ... jobs, so that a count shows which were read.
fn minutes(count: u64) -> Vec<String> {
    let log = record("a", count, |root, minute| {
        root.counter("jobs").add(1 << minute)
    });
    log.lines().map(|line| format!("{line}\n")).collect()
}

fn gzip(text: &str, level: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn overlapping_copies_in_every_form_count_once() {
    let lines = minutes(7);
    let packed = |at: usize| gzip(&lines[at], Compression::fast());
    let docker = json!({"log": format!("INFO {}", lines[3]), "stream": "stderr"});
    let utf16 = format!("\u{feff}{}", lines[5].replace('\n', "\r\n"));
    let folder = Folder::with(&[
        ("logs/app.log.2.gz", [packed(0), packed(1)].concat()),
        (
            "logs/app.log.1",
            [
                b"caf\xe9 opens\n09:03 INFO ",
                lines[2].as_bytes(),
                lines[1].as_bytes(),
            ]
            .concat(),
        ),
        ("logs/docker/c-json.log", docker.to_string().into()),
        ("logs/unpacked.gz", format!("\u{feff}{}", lines[4]).into()),
        (
            "logs/powershell.txt",
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        ("logs/README", b"not a log".into()),
    ]);
    let outcome = folder.pipe(&(lines[0].clone() + &lines[6]), "report logs - --json");
    assert_eq!(
        (outcome.status, &*outcome.err),
        (0, "note: left out 2 duplicate rows\n")
    );
    assert_eq!(
        outcome.out,
        folder.pipe(&lines.concat(), "report - --json").out
    );
    assert_eq!(row(&outcome.out, "jobs")["count"], 127);
}

#[test]
fn a_bad_line_is_named_and_hides_no_other() {
    let lines = minutes(3);
    let sizes = record("a", 1, |root, _| root.histogram("sizes").record(7));
    let deep = format!(
        r#""gauge","value":{}{}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    for (bad, message) in [
        (
            format!("{}\n", &lines[1][..90]),
            "skipped 1 torn line, first at log:2",
        ),
        (
            lines[1].replace(r#""v":1"#, r#""v":2"#),
            "log:2: bad row: `v`: this release reads version 1, not 2",
        ),
        (
            lines[1].replace(r#""counter""#, &deep),
            "log:2: bad row: `value`: it nests more than 127",
        ),
        (
            sizes.replace(r#""count":1"#, r#""count":2"#),
            "log:2: bad row: its `buckets` hold 1",
        ),
        (
            "x".repeat(16 << 20) + &lines[1],
            "log:2: the line is longer than 16 MiB",
        ),
    ] {
        let folder = Folder::with(&[("log", format!("{}{bad}{}", lines[0], lines[2]))]);
        let outcome = folder.run("report log --json");
        assert_has(&outcome.err, message);
        assert_eq!(
            (outcome.status, &row(&outcome.out, "jobs")["count"]),
            (0, &json!(5))
        );
    }
}

#[test]
fn a_corrupt_archive_fails_after_giving_what_it_holds() {
    let lines = minutes(4);
    let whole = gzip(&lines[..3].concat(), Compression::none());
    let folder = Folder::with(&[
        ("cut.gz", &whole[..whole.len() - 50]),
        ("noise.gz", b"\x00\x01\x02"),
        ("log", lines[3].as_bytes()),
    ]);
    let outcome = folder.run("report cut.gz noise.gz log --json");
    assert_has(&outcome.err, "cut.gz:3: the gzip data is corrupt");
    assert_has(&outcome.err, "noise.gz:1: the gzip header is corrupt");
    assert_eq!(
        (outcome.status, &row(&outcome.out, "jobs")["count"]),
        (2, &json!(11))
    );
}

#[test]
fn a_missing_file_fails_before_anything_is_read() {
    let outcome = Folder::with(&[("log", minutes(1).concat())]).run("report log lgo");
    assert_eq!((outcome.status, &*outcome.out), (2, ""));
    assert_has(&outcome.err, "error: lgo: ");
}

#[test]
fn a_text_report_gets_the_way_to_turn_json_on() {
    let text = include_str!("../../../tests/samples/report.txt");
    let folder = Folder::with(&[("text", text), ("log", &minutes(1).concat())]);
    let (alone, among_others) = (folder.run("report text"), folder.run("report text log"));
    assert_eq!((alone.status, among_others.status), (2, 0));
    assert_has(&among_others.err, "text: found no JSON rows");
    let advice = alone.err.split('`').nth(1).unwrap();
    assert_has(advice, "format: json");
    assert_eq!(metertree::builder().yaml(advice).check(), Ok(()));
}
