//! Regular files: rotation from within and without, and writes that fail.

use std::fs;

use metertree_tests::problems;

use metertree_tests::process::{CHILD, in_own_process, run};

use crate::{Program, column, parse_lines, read};

const JSON: (&str, &str) = ("format", "json");

fn file_names(program: &Program) -> Vec<String> {
    let entries = fs::read_dir(program.folder.path()).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// Reports counts of 1, 2 and so on, one a minute.
fn count_up_to(last: u64, program: &Program, keys: &[(&str, &str)]) {
    let mut pipeline = program.start(&[&[JSON], keys].concat());
    let jobs = program.root.counter("jobs");
    for count in 1..=last {
        jobs.add(count);
        program.pass_a_minute(&mut pipeline);
    }
}

/// About the length of a counter's line, which depends on the name of the machine.
fn line_bytes() -> usize {
    let program = Program::new();
    program.root.counter("jobs").add(10);
    program.report(&[JSON]).len()
}

#[test]
fn rotation_keeps_the_newest_lines_in_order_and_within_the_size() {
    let program = Program::new();
    let size = line_bytes() * 7 / 2;
    count_up_to(
        40,
        &program,
        &[("rotate.size", &size.to_string()), ("rotate.keep", "2")],
    );

    let names = file_names(&program);
    assert_eq!(names, ["metrics.log", "metrics.log.1", "metrics.log.2"]);
    let files: Vec<_> = names
        .iter()
        .rev()
        .map(|name| read(&program.folder.path().join(name)))
        .collect();
    assert!(files.iter().all(|text| text.len() <= size));
    assert!(
        files[..2].iter().all(|text| text.len() > size * 7 / 10),
        "rotated too early"
    );
    let counts = column(&files.concat(), "count");
    assert_eq!(counts, (counts[0]..=40).chain([0]).collect::<Vec<_>>());
}

#[test]
fn a_report_larger_than_the_limit_is_split_between_lines() {
    for (size, files) in [(line_bytes() * 5 / 2, 3), (10, 6)] {
        let program = Program::new();
        (0..6).for_each(|n| program.root.counter(format!("c{n}")).add(n));
        drop(program.start(&[JSON, ("rotate.size", &size.to_string())]));

        let names = file_names(&program);
        assert_eq!(names.len(), files);
        let all: String = names
            .iter()
            .rev()
            .map(|name| read(&program.folder.path().join(name)))
            .collect();
        assert_eq!(column(&all, "count"), [0, 1, 2, 3, 4, 5]);
    }
}

#[test]
fn a_size_meant_as_megabytes_is_questioned_and_cuts_no_report() {
    let Some(mut test) = metertree_tests::process::in_own_process(|| {
        let program = Program::new();
        (0..50).for_each(|n| program.root.counter(format!("c{n}")).add(1));
        drop(program.start(&[JSON, ("rotate.size", "100")]));
        let files = file_names(&program).into_iter();
        let all: String = files
            .map(|it| read(&program.folder.path().join(it)))
            .collect();
        assert_eq!(column(&all, "count"), [1; 50]);
    }) else {
        return;
    };
    let (_, log) = metertree_tests::process::run(&mut test);
    assert!(
        log.contains("write `100 MB`") && log.contains("one report is larger"),
        "{log}"
    );
}

#[test]
fn zero_keeps_no_old_file_or_never_rotates() {
    let program = Program::new();
    count_up_to(
        20,
        &program,
        &[("rotate.size", "500"), ("rotate.keep", "0")],
    );
    assert_eq!(file_names(&program), ["metrics.log"]);
    assert!(read(&program.path()).len() <= 500);

    let program = Program::new();
    count_up_to(20, &program, &[("rotate.size", "0")]);
    assert_eq!(read(&program.path()).lines().count(), 21);
}

#[test]
fn a_file_that_cannot_be_rotated_still_gets_its_reports() {
    let program = Program::new();
    fs::create_dir(program.folder.path().join("metrics.log.1")).unwrap();
    count_up_to(3, &program, &[("rotate.size", "200"), ("rotate.keep", "1")]);
    assert_eq!(column(&read(&program.path()), "count"), [1, 2, 3, 0]);
    assert_eq!(problems::all(&program.registry), 3);
}

#[test]
fn an_outside_logrotate_may_rename_truncate_or_delete() {
    let program = Program::new();
    let (path, moved) = (program.path(), program.folder.path().join("moved"));
    let mut pipeline = program.start(&[JSON]);
    let jobs = program.root.counter("jobs");
    let mut report = |count| {
        jobs.add(count);
        program.pass_a_minute(&mut pipeline);
        assert_eq!(column(&read(&path), "count"), [count]);
    };

    report(1);
    fs::rename(&path, &moved).unwrap();
    report(2);
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(0)
        .unwrap();
    report(3);
    fs::remove_file(&path).unwrap();
    report(4);
    assert_eq!(column(&read(&moved), "count"), [1]);
}

#[test]
fn a_line_cut_by_a_crash_does_not_spoil_the_next() {
    let program = Program::new();
    fs::write(program.path(), "{\"v\":1,\"ti").unwrap();
    program.root.counter("jobs").inc();
    let text = program.report(&[JSON]);
    let (old, new) = text.split_once('\n').unwrap();
    assert_eq!((old, column(new, "count")), ("{\"v\":1,\"ti", vec![1]));
}

#[test]
fn an_outage_makes_one_interval_longer_and_loses_nothing() {
    let program = Program::new();
    let mut pipeline = program.start(&[JSON]);
    let jobs = program.root.counter("jobs");

    fs::remove_dir_all(program.folder.path()).unwrap();
    for count in [1, 10, 100] {
        jobs.add(count);
        program.pass_a_minute(&mut pipeline);
    }
    assert_eq!(problems::all(&program.registry), 3);
    fs::create_dir(program.folder.path()).unwrap();
    jobs.add(1000);
    program.pass_a_minute(&mut pipeline);

    let text = read(&program.path());
    assert_eq!(column(&text, "count"), [1, 1110]);
    assert_eq!(column(&text, "total"), [1, 1111]);
    assert_eq!(parse_lines(&text)[1]["interval_s"], 180.0);
}

/// A limit on file size stands in for the disk: it too takes part of a write and refuses the rest.
#[cfg(unix)]
#[test]
fn a_full_disk_is_logged_once_and_leaves_only_whole_lines() {
    let Some(test) = in_own_process(|| {
        let program = Program::new();
        let mut pipeline = program.start(&[JSON]);
        let jobs = program.root.counter("jobs");
        for _ in 0..30 {
            jobs.add(7);
            program.pass_a_minute(&mut pipeline);
        }
        assert!(problems::all(&program.registry) > 10);

        let before = read(&program.path());
        assert!(before.ends_with('\n'));
        fs::remove_file(program.path()).unwrap();
        program.pass_a_minute(&mut pipeline);
        let counts = column(&(before + &read(&program.path())), "count");
        assert_eq!(counts.iter().sum::<u64>(), 30 * 7);
    }) else {
        return;
    };
    let (_, log) = run(std::process::Command::new("sh")
        .args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$@\"", "sh"])
        .arg(test.get_program())
        .args(test.get_args())
        .env(CHILD, "1"));
    assert_eq!(log.matches("cannot write to").count(), 1, "{log}");
    assert!(log.contains("metrics.log"), "{log}");
}

#[test]
fn mistakes_are_refused_at_the_start() {
    let program = Program::new();
    let folder = program.folder.path().to_str().unwrap();
    let (file, lost) = (format!("{folder}/a.log"), format!("{folder}/missing/a.log"));
    let cases: [(&[_], _); 8] = [
        (&[("path", lost.as_str())], "missing/a.log"),
        (&[("path", folder)], "directory"),
        (&[("path", "")], "metrics.reporter.r.path"),
        (
            &[("path", &file), ("destination", "stderr")],
            "either this or `path`",
        ),
        (
            &[("path", &file), ("rotate.keep", "5000")],
            "the most is 1000",
        ),
        (&[("rotate.size", "1 MB")], "there is no `path`"),
        (&[("format", "jsno")], "json"),
        (&[("scope.delimiter", "--")], "not a single character"),
    ];
    for (keys, expected) in cases {
        let error = program.try_start(keys).unwrap_err().to_string();
        assert!(error.contains(expected), "{keys:?}: {error}");
    }
    assert!(file_names(&program).is_empty());
}
