//! The examples, built with the default features and run as a user would.
//!
//! They go through Cargo because the tests' own build may have every feature on, and its examples
//! may be stale.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

fn example(name: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    // From the root and without `--package`, so that the README's first command has built it all.
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    command.args(["run", "--quiet", "--example", name, "--"]);
    command.env_remove("METERTREE_CONFIG");
    command
}

fn log_of(Output { status, stderr, .. }: Output) -> String {
    let log = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{log}");
    log
}

fn shell_count(folder: &Path, script: &str) -> u64 {
    let output = Command::new("sh")
        .args(["-c", script])
        .current_dir(folder)
        .output()
        .unwrap();
    String::from_utf8(output.stdout)
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

#[test]
fn word_count_agrees_with_find_and_wc() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(11);
    for file in 0..120 {
        let directory = folder.path().join(format!("d {}/e{}", file % 5, file % 3));
        fs::create_dir_all(&directory).unwrap();
        let pieces = ["word", "a", "naïve", " ", "  ", "\t", "\n", "\r\n", "\u{b}"];
        let text: String = (0..file * 50)
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        // A final line end keeps `cat` from joining two files' words.
        fs::write(directory.join(format!("f{file}")), text + "\n").unwrap();
    }
    fs::write(folder.path().join("empty"), "").unwrap();
    std::os::unix::fs::symlink(folder.path(), folder.path().join("loop")).unwrap();

    // Short intervals, so that the counts are spread over several reports.
    let variables = [
        ("METERTREE_REPORTER_LOG_TYPE", "log"),
        ("METERTREE_REPORTER_LOG_FORMAT", "json"),
        ("METERTREE_INTERVAL", "10 ms"),
    ];
    let log = log_of(
        example("word_count")
            .arg(folder.path())
            .envs(variables)
            .output()
            .unwrap(),
    );
    let rows: Vec<Value> = log
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    for (name, script) in [
        ("word_count.list", "find . -type d | wc -l"),
        ("word_count.count_file", "find . -type f | wc -l"),
        ("text.lines", "find . -type f -exec cat {} + | wc -l"),
        ("text.words", "find . -type f -exec cat {} + | wc -w"),
        ("text.bytes", "find . -type f -exec cat {} + | wc -c"),
    ] {
        let reports = rows.iter().filter(|row| row["name"] == name);
        let reported: u64 = reports.map(|row| row["count"].as_u64().unwrap()).sum();
        assert_eq!(reported, shell_count(folder.path(), script), "{name}");
    }
}

#[test]
fn quickstart_prints_several_reports_and_exits() {
    let log = log_of(example("quickstart").output().unwrap());
    assert!(log.matches("shop.checkout ").count() >= 2, "{log}");
    assert!(
        log.contains("quickstart.load{table=item}") && log.contains("errors="),
        "{log}"
    );
}

#[test]
fn a_feature_that_is_off_is_named() {
    for (variable, value, feature) in [
        ("METERTREE_REPORTER_X_TYPE", "ganglia", "`ganglia`"),
        (
            "METERTREE_REPORTER_X_CLASS",
            "org.apache.flink.metrics.jmx.JMXReporter",
            "`admin`",
        ),
        ("METERTREE_ALARMS_FILE", "rules.yml", "`alarms`"),
    ] {
        let output = example("quickstart").env(variable, value).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        let message = format!("Error: {variable}: this needs the Cargo feature {feature}");
        assert!(!output.status.success() && log.contains(&message), "{log}");
    }
}
