//! Runs the built command on logs, as a user would.

mod diff;
mod input;
mod page;
mod report;
mod tree;

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;
use std::time::{Duration, SystemTime};

use metertree::{Group, ManualClock, Registry, ReporterConfig};
use serde_json::{Value, json};
use tempfile::TempDir;

const RELEASED: &str = include_str!("../../../tests/samples/report-v1.jsonl");

/// Markup and escapes for a terminal, Markdown, folded stacks and a page.
const HOSTILE: &str = "</script><img src=x onerror=alert(1)>\u{1b}[2J\u{202e}\n|`@all`;[a](b)";

/// The folder in which the command runs.
struct Folder(TempDir);

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            let path = folder.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    /// The arguments are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_metertree"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    fn pipe(&self, input: &str, arguments: &str) -> Outcome {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let output = self.command(arguments).stdin(stdin).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(
            !out.contains(acts) && !err.contains(acts),
            "{out:?} {err:?}"
        );
        let status = output.status.code().unwrap();
        Outcome { status, out, err }
    }

    fn run(&self, arguments: &str) -> Outcome {
        self.pipe("", arguments)
    }

    /// The output of a run that must succeed.
    fn output(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 0, "{}{}", outcome.out, outcome.err);
        outcome.out
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in\n{text}");
}

/// The row with this name among lines of JSON.
fn row(log: &str, name: &str) -> Value {
    let mut rows = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.find(|row| row["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in\n{log}"))
}

/// What a real reporter on `host` writes in so many minutes from 2026-03-01T09:00:00Z.
fn record(host: &str, minutes: u64, mut each_minute: impl FnMut(&Group, u64)) -> String {
    let start = SystemTime::UNIX_EPOCH + Duration::from_secs(1_772_355_600);
    let (clock, file) = (
        ManualClock::starting_at(start),
        tempfile::tempdir().unwrap(),
    );
    let (registry, path) = (Registry::with_clock(clock.clock()), file.path().join("log"));
    let reporter = ReporterConfig::new("file", "log")
        .set("format", "json")
        .set("path", path.display());
    let builder = metertree::builder()
        .registry(registry.clone())
        .set("metrics.task.host", host);
    let mut pipeline = builder
        .reporter(reporter.interval(Duration::from_secs(60)))
        .manual()
        .unwrap();
    for minute in 0..minutes {
        each_minute(&registry.root(), minute);
        clock.advance(Duration::from_secs(60));
        pipeline.tick(clock.now());
    }
    fs::read_to_string(path).unwrap()
}

/// The rows of a minute in which each of `chain` calls the next. Each has a name and its own
/// microseconds per call. Real functions would not take the same time twice.
fn calls(minute: u64, count: u64, chain: &[(&str, u64)]) -> String {
    let time = format!("2026-03-01T09:{:02}:00.000Z", minute + 1);
    let mut log = String::new();
    for (depth, &(name, micros)) in chain.iter().enumerate() {
        let each = 1000 * chain[depth..].iter().map(|(_, micros)| micros).sum::<u64>();
        let (sum, own) = (count * each, count * micros * 1000);
        let names: Vec<_> = chain[..=depth].iter().map(|(name, _)| *name).collect();
        let function = json!({
            "v": 1, "time": time, "interval_s": 60.0, "name": name, "labels": {}, "kind": "function",
            "count": count, "sum": sum, "min": each - each / 50, "max": each + each / 50, "self": own, "unit": "ns",
        });
        let path = json!({
            "v": 1, "time": time, "interval_s": 60.0, "name": "metertree.path", "kind": "gauge",
            "labels": {"path": names.join(" > ")}, "value": {"count": count, "sum": sum, "self": own},
        });
        log += &format!("{function}\n{path}\n");
    }
    log
}

/// Gives each function in the log a slowest call that kept `value`.
fn with_slowest(log: &str, value: &str) -> String {
    let call = json!({"duration": 912_000_000, "time": "2026-03-01T09:00:30.000Z", "outcome": "ok", "values": {"order": value}});
    log.replace(
        r#""kind":"function""#,
        &format!(r#""kind":"function","slowest":[{call}]"#),
    )
}

#[test]
fn each_command_has_help_with_examples() {
    let folder = Folder::with::<&str>(&[]);
    for command in ["", "report ", "tree ", "diff ", "html "] {
        let help = folder.output(&format!("{command}--help"));
        assert_has(&help, &format!("Examples:\n  metertree {command}"));
    }
}

#[test]
fn wrong_arguments_exit_with_2_and_say_what_is_right() {
    let folder = Folder::with(&[("a", RELEASED)]);
    for (arguments, advice) in [
        ("report", "<FILE>"),
        ("report a --since yesterday", "such as 90m"),
        ("report a --sort weight", "p99"),
        ("diff a a --fail-over 0.1", "such as 10%"),
        ("diff - -", "only one"),
        ("html a -o no/such/folder.html", "no/such/folder.html: "),
    ] {
        let outcome = folder.run(arguments);
        assert_eq!((outcome.status, &*outcome.out), (2, ""), "{arguments}");
        assert_has(&outcome.err, advice);
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::with(&[("a", RELEASED)]);
    let output = folder.command("report a").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}
