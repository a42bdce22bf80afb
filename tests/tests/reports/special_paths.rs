//! Paths that are not plain files: pipes, devices and links.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Command;

use metertree_tests::problems;

use metertree_tests::process::{in_own_process, run};

use crate::{Program, column, read};

#[test]
fn a_pipe_that_nobody_reads_holds_up_nothing_and_loses_nothing() {
    // A process that another test starts could briefly hold the reading end open.
    if let Some(mut test) = in_own_process(write_to_a_neglected_pipe) {
        let (_, log) = run(&mut test);
        assert_eq!(log.matches("nobody is reading it").count(), 1, "{log}");
    }
}

fn write_to_a_neglected_pipe() {
    let program = Program::new();
    run(Command::new("mkfifo").arg(program.path()));
    let mut pipeline = program.start(&[("format", "json"), ("rotate.size", "10")]);
    let jobs = program.root.counter("jobs");
    let mut report = |count| {
        jobs.add(count);
        program.pass_a_minute(&mut pipeline);
    };

    report(1);
    report(10);
    assert_eq!(problems::all(&program.registry), 2);

    let mut lines = BufReader::new(File::open(program.path()).unwrap()).lines();
    report(100);
    let text = [lines.next(), lines.next()]
        .map(|line| line.unwrap().unwrap())
        .join("\n");
    assert_eq!(column(&text, "count"), [1, 110]);

    // The reader goes away, and another takes its place.
    drop(lines);
    report(1000);
    assert_eq!(problems::all(&program.registry), 3);
    let path = program.path();
    let reader = std::thread::spawn(move || read(&path));
    report(10_000);
    drop(pipeline);
    assert_eq!(
        column(&reader.join().unwrap(), "count").iter().sum::<u64>(),
        11_000
    );
}

#[test]
fn redirected_standard_output_is_neither_rotated_nor_overwritten() {
    let Some(mut test) = in_own_process(|| {
        let program = Program::new();
        symlink("/dev/stdout", program.path()).unwrap();
        let mut pipeline = program.start(&[("rotate.size", "10")]);
        for minute in 0..3 {
            program.root.counter("jobs").inc();
            program.pass_a_minute(&mut pipeline);
            println!("the program's own line {minute}");
        }
    }) else {
        return;
    };
    let parent = Program::new();
    run(test.stdout(File::create(parent.path()).unwrap()));
    let output = read(&parent.path());
    assert_eq!(output.matches("jobs  count=1 ").count(), 3, "{output}");
    assert_eq!(
        output.matches("the program's own line").count(),
        3,
        "{output}"
    );
    assert_eq!(fs::read_dir(parent.folder.path()).unwrap().count(), 1);
}

#[test]
fn a_link_stays_while_its_file_rotates() {
    let program = Program::new();
    symlink("real.log", program.path()).unwrap();
    program.root.counter("a").add(1);
    program.root.counter("b").add(2);
    let newest = program.report(&[("format", "json"), ("rotate.size", "10")]);

    assert_eq!(column(&newest, "count"), [2]);
    assert!(program.path().is_symlink());
    assert!(program.folder.path().join("real.log.1").is_file());
}

#[test]
fn a_relative_path_stays_put_when_the_program_changes_directory() {
    let test = in_own_process(|| {
        let csv = cfg!(feature = "csv").then_some(("csv", "out/jobs.csv"));
        for (kind, file) in csv.into_iter().chain([("log", "out")]) {
            let (program, elsewhere) = (Program::new(), tempfile::tempdir().unwrap());
            std::env::set_current_dir(&program.folder).unwrap();
            let mut pipeline = program.start(&[("type", kind), ("path", "out")]);
            std::env::set_current_dir(&elsewhere).unwrap();
            program.root.counter("jobs").add(42);
            program.pass_a_minute(&mut pipeline);
            assert!(read(&program.folder.path().join(file)).contains("42"));
        }
    });
    if let Some(mut test) = test {
        run(&mut test);
    }
}
