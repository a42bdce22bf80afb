//! Writes that the kernel refuses for lack of space.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use metertree_tests::problems;

use metertree_tests::process::{CHILD, in_own_process, run};

use crate::{Program, column, read};

const NO_SPACE: &str = "No space left on device";

#[test]
fn a_full_device_is_logged_once() {
    let Some(mut test) = in_own_process(|| {
        let program = Program::new();
        let mut pipeline = program.start(&[("path", "/dev/full")]);
        for _ in 0..5 {
            program.root.counter("jobs").inc();
            program.pass_a_minute(&mut pipeline);
        }
        assert_eq!(problems::all(&program.registry), 5);
    }) else {
        return;
    };
    let (_, log) = run(&mut test);
    assert_eq!(log.matches(NO_SPACE).count(), 1, "{log}");
}

/// Runs `body` in a process that alone sees a disk of 256 KB, and gives what it logged.
fn on_a_small_disk(body: impl FnOnce(&Path)) -> Option<String> {
    let disk = || PathBuf::from(std::env::var_os("DISK").unwrap());
    let test = in_own_process(|| body(&disk()))?;
    let folder = tempfile::tempdir().unwrap();
    let script = r#"mount -t tmpfs -o size=256k tmpfs "$DISK" && exec "$@" --include-ignored"#;
    let (out, log) = run(Command::new("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", script, "sh"])
        .arg(test.get_program())
        .args(test.get_args())
        .env(CHILD, "1")
        .env("DISK", folder.path()));
    assert!(out.contains("1 passed"), "{out}");
    Some(log)
}

/// Runs `work` while another file takes all the room.
fn while_full(disk: &Path, work: impl FnOnce()) {
    let ballast = disk.join("ballast");
    fs::write(&ballast, vec![0; 1 << 20]).unwrap_err();
    work();
    fs::remove_file(ballast).unwrap();
}

#[test]
#[ignore = "needs unshare, and the right to mount in a user namespace"]
fn a_log_resumes_when_there_is_room_and_loses_nothing() {
    let log = on_a_small_disk(|disk| {
        let (program, path) = (Program::new(), disk.join("metrics.log"));
        let mut pipeline = program.start(&[("format", "json"), ("path", path.to_str().unwrap())]);
        let mut report = |minutes| {
            for _ in 0..minutes {
                program.root.counter("jobs").add(7);
                program.pass_a_minute(&mut pipeline);
            }
        };
        report(1);
        while_full(disk, || report(998));
        report(1);
        let counts = column(&read(&path), "count");
        assert!(counts.len() < 900, "the disk was never full");
        assert_eq!(counts.iter().sum::<u64>(), 7_000);
    });
    if let Some(log) = log {
        assert_eq!(log.matches(NO_SPACE).count(), 1, "{log}");
    }
}

#[cfg(feature = "csv")]
#[test]
#[ignore = "needs unshare, and the right to mount in a user namespace"]
fn csv_files_keep_whole_rows_and_resume_when_there_is_room() {
    let log = on_a_small_disk(|disk| {
        let program = Program::new();
        let mut pipeline = program.start(&[("type", "csv"), ("path", disk.to_str().unwrap())]);
        let mut report = |names: &[&str], minutes| {
            for _ in 0..minutes {
                for name in names {
                    program.root.counter(*name).add(7);
                }
                program.pass_a_minute(&mut pipeline);
            }
        };
        report(&["old"], 1);
        while_full(disk, || report(&["old", "new"], 4_998));
        report(&["old", "new"], 1);

        assert_eq!(read(&disk.join("new.csv")), "t,count\n1700300000,34993\n");
        let old = read(&disk.join("old.csv"));
        assert!(old.ends_with("\n1700300000,35000\n") && old.lines().count() < 4_900);
        for row in old.lines().skip(1) {
            let (time, count) = row.split_once(',').unwrap();
            let minutes = (time.parse::<u64>().unwrap() - 1_700_000_000) / 60;
            assert_eq!(count, (minutes * 7).to_string());
        }
    });
    if let Some(log) = log {
        assert_eq!(log.matches(NO_SPACE).count(), 1, "{log}");
    }
}
