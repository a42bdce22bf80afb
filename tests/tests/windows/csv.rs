//! The CSV reporter. Users keep these files, so their names and contents are pinned here.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use metertree::{
    Assignable, Counter, Family, Level, Pipeline, Registry, ReporterConfig, Spec, Stats,
};

use crate::{NEW_YEAR, registry_at, secs, start};

const T: u64 = NEW_YEAR;

fn config(folder: &Path) -> ReporterConfig {
    ReporterConfig::new("files", "csv").set("path", folder.display())
}

fn open(registry: &Registry, folder: &Path) -> Pipeline {
    start(registry, config(folder)).unwrap()
}

/// One run of a program, which makes one report as it ends.
fn run(folder: &Path, record: impl FnOnce(&metertree::Group)) {
    let (_, registry) = registry_at(T);
    let _pipeline = open(&registry, folder);
    record(&registry.root());
}

fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let regular = entries.filter(|entry| entry.file_type().unwrap().is_file());
    regular
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read_to_string(entry.path()).unwrap(),
            )
        })
        .collect()
}

fn assert_files(folder: &Path, expected: &[(&str, &str)]) {
    let expected = expected
        .iter()
        .map(|(name, text)| (name.to_string(), text.replace('T', &T.to_string())));
    assert_eq!(files(folder), expected.collect());
}

#[test]
fn the_stored_format() {
    let folder = tempfile::tempdir().unwrap();
    let (clock, registry) = registry_at(T - 120);
    let root = registry.root();
    let mut pipeline = open(&registry, folder.path());
    let puts: Family<Stats, 2> = root.metric(Spec::new("puts").labels(["topic", "group"]));
    puts.with(["a,b", "c/d"]).add(-70, 2);
    root.counter("app.jobs").add(3);
    root.gauge("app.load").set(2.0);
    root.meter("app.requests").add(60);
    for value in [10, 20, 30] {
        root.histogram("app.sizes").record(value);
        root.timer("app.wait").record(Duration::from_nanos(value));
    }
    for _ in 0..2 {
        pipeline.tick(clock.advance(secs(60)));
    }

    assert_files(
        folder.path(),
        &[
            ("app.jobs.csv", "t,count\n1704067140,3\nT,3\n"),
            ("app.load.csv", "t,value\n1704067140,2.0\nT,2.0\n"),
            (
                "app.requests.csv",
                "t,count,mean_rate,m1_rate,m5_rate,m15_rate,rate_unit\n\
             1704067140,60,1.000000,0.606914,0.910901,0.969728,events/second\n\
             T,60,0.500000,0.163224,0.410057,0.468708,events/second\n",
            ),
            (
                "app.sizes.csv",
                "t,count,max,mean,min,stddev,p50,p75,p95,p98,p99,p999\n\
             1704067140,3,30,20.000000,10,10.000000,\
             20.000000,30.000000,30.000000,30.000000,30.000000,30.000000\n\
             T,3,,,,,,,,,,\n",
            ),
            (
                "app.wait.csv",
                "t,count,max,mean,min,stddev,p50,p75,p95,p98,p99,p999,\
             mean_rate,m1_rate,m5_rate,m15_rate,rate_unit,duration_unit\n\
             1704067140,3,0.000030,0.000020,0.000010,0.000010,\
             0.000020,0.000030,0.000030,0.000030,0.000030,0.000030,\
             0.050000,0.050000,0.050000,0.050000,calls/second,milliseconds\n\
             T,3,,,,,,,,,,,0.025000,0.013447,0.022508,0.024167,calls/second,milliseconds\n",
            ),
            (
                "puts{topic=a%2Cb,group=c%2Fd}.csv",
                "t,sum,times\n1704067140,-70,2\nT,-70,2\n",
            ),
        ],
    );
}

#[test]
fn text_is_quoted_and_never_a_formula() {
    for (text, cell) in [
        ("plain", "plain"),
        ("x,y", "\"x,y\""),
        ("say \"hi\"\nbye", "\"say \"\"hi\"\"\nbye\""),
        ("=1+1", "'=1+1"),
        ("-2", "'-2"),
        ("  @SUM(A1)", "  '@SUM(A1)"),
        ("\t+1", "\"\t'+1\""),
        ("a;=1", "\"a;'=1\""),
    ] {
        let folder = tempfile::tempdir().unwrap();
        run(folder.path(), |root| {
            root.metric::<Assignable>("state").set(text)
        });
        assert_eq!(
            files(folder.path())["state.csv"],
            format!("t,value\n{T},{cell}\n")
        );
    }
}

#[test]
fn no_name_leaves_the_folder_or_shares_a_file() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("made/here");
    let long = format!("{0}.{0}", "é".repeat(100));
    let segments = [
        "../up", "/etc/x", "a/b", "a.b", "a%2Eb", "a\\b", "..", "nul", "-rf", "x{k=v}",
    ];
    run(&folder, |root| {
        for segment in segments {
            root.counter(Spec::segment(segment)).inc();
        }
        root.counter("a.b").inc();
        root.counter(Spec::new("x").constant_label("k", "v")).inc();
        root.counter(format!("{long}1")).inc();
        root.counter(format!("{long}2")).inc();
    });

    assert!(files(outer.path()).is_empty() && files(&outer.path().join("made")).is_empty());
    let files = files(&folder);
    for (name, text) in &files {
        assert_eq!(*text, format!("t,count\n{T},1\n"), "{name}");
    }
    let (cut, whole): (Vec<&str>, Vec<&str>) = files
        .keys()
        .map(String::as_str)
        .partition(|name| name.contains('~'));
    assert_eq!(cut.len(), 2);
    assert_eq!(
        whole,
        [
            "%2Drf.csv",
            "%2E%2E%2Fup.csv",
            "%2E%2E.csv",
            "%2Fetc%2Fx.csv",
            "%6Eul.csv",
            "a%252Eb.csv",
            "a%2Eb.csv",
            "a%2Fb.csv",
            "a%5Cb.csv",
            "a.b.csv",
            "x%7Bk=v%7D.csv",
            "x{k=v}.csv",
        ]
    );
}

#[test]
fn series_that_a_scope_format_merges_keep_their_own_files_over_restarts() {
    const TASK: Level = Level::new("task", "task");
    let folder = tempfile::tempdir().unwrap();
    for indexes in [&[1, 2][..], &[2], &[2, 1]] {
        run(folder.path(), |root| {
            for index in indexes {
                root.level(&TASK, [("index", index.to_string())])
                    .counter("jobs")
                    .add(*index);
            }
        });
    }
    assert_files(
        folder.path(),
        &[
            ("task.jobs.csv", "t,count\nT,1\nT,1\n"),
            ("task.jobs~ae538f9b48fd4fa7.csv", "t,count\nT,2\nT,2\nT,2\n"),
        ],
    );
}

#[test]
fn a_restart_appends_to_whatever_it_finds() {
    let folder = tempfile::tempdir().unwrap();
    let before = [
        ("whole", "t,count\n1,5\n"),
        ("empty", ""),
        ("torn", "t,count\n1,"),
        ("other", "t,value\n1,5\n"),
    ];
    for (name, text) in before {
        fs::write(folder.path().join(format!("{name}.csv")), text).unwrap();
    }
    run(folder.path(), |root| {
        before
            .iter()
            .for_each(|(name, _)| root.counter(*name).inc())
    });
    assert_files(
        folder.path(),
        &[
            ("whole.csv", "t,count\n1,5\nT,1\n"),
            ("empty.csv", "t,count\nT,1\n"),
            ("torn.csv", "t,count\n1,\nT,1\n"),
            ("other.csv", "t,value\n1,5\n"),
            ("other~e3c3e42cd6e2dbb3.csv", "t,count\nT,1\n"),
        ],
    );
}

#[test]
fn a_series_that_returns_goes_on_in_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let (_, registry) = registry_at(T);
    let mut pipeline = open(&registry, folder.path());
    for count in [5, 2] {
        registry.root().counter("jobs").add(count);
        registry.root().remove("jobs");
        pipeline.flush().unwrap();
    }
    assert_files(folder.path(), &[("jobs.csv", "t,count\nT,5\nT,2\n")]);
}

#[test]
fn a_bad_file_costs_no_other_its_row_and_a_deleted_folder_comes_back() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("csv");
    let (_, registry) = registry_at(T);
    let mut pipeline = open(&registry, &folder);
    registry.root().counter("a").inc();
    registry.root().counter("b").inc();
    pipeline.flush().unwrap();

    fs::remove_file(folder.join("a.csv")).unwrap();
    fs::create_dir(folder.join("a.csv")).unwrap();
    let error = pipeline.flush().unwrap_err().to_string();
    assert!(
        error.contains("cannot write 1 series") && error.contains("first is a:"),
        "{error}"
    );
    assert_files(&folder, &[("b.csv", "t,count\nT,1\nT,1\n")]);

    fs::remove_dir_all(&folder).unwrap();
    pipeline.flush().unwrap();
    assert_files(
        &folder,
        &[("a.csv", "t,count\nT,1\n"), ("b.csv", "t,count\nT,1\n")],
    );
}

#[cfg(unix)]
#[test]
fn a_link_is_not_followed() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(
        elsewhere.path().join("jobs.csv"),
        folder.path().join("jobs.csv"),
    )
    .unwrap();
    run(folder.path(), |root| root.counter("jobs").inc());
    assert_eq!(
        (files(folder.path()).len(), files(elsewhere.path()).len()),
        (1, 0)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn thousands_of_series_keep_no_file_open() {
    let folder = tempfile::tempdir().unwrap();
    let (_, registry) = registry_at(T);
    let mut pipeline = open(&registry, folder.path());
    let hits: Family<Counter> = registry
        .root()
        .metric(Spec::new("hits").labels(["page"]).max_series(3000));
    (0..3000).for_each(|page| hits.with(page.to_string().as_str()).inc());
    pipeline.flush().unwrap();

    assert_eq!(files(folder.path()).len(), 3000);
    let mut open_files = fs::read_dir("/proc/self/fd")
        .unwrap()
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    assert!(!open_files.any(|path| path.starts_with(folder.path())));
}

#[test]
fn bad_settings_are_errors_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let (_, registry) = registry_at(T);
    let error = |config| start(&registry, config).unwrap_err().to_string();
    assert!(error(ReporterConfig::new("files", "csv")).contains("metrics.reporter.files.path"));
    assert!(error(config(folder.path()).set("rate-unit", "minuts")).contains("`minutes`"));
    fs::write(folder.path().join("file"), "").unwrap();
    assert!(error(config(&folder.path().join("file"))).contains("cannot create the CSV folder"));
}

/// Part of the one test that has the global registry, where `checkout` has had 30 calls.
pub fn check_the_files_of_checkout() {
    let folder = tempfile::tempdir().unwrap();
    drop(open(Registry::global(), folder.path()));
    let files = files(folder.path());
    assert_eq!(
        files["checkout~outcomes.csv"],
        "t,ok,errors,panics,cancelled,in_flight\n1704153660,30,0,0,0,0\n"
    );
    let rates = "0.000347,0.000000,0.000000,0.000000,calls/second,milliseconds\n";
    assert!(files["checkout.csv"].ends_with(rates), "{files:?}");
}

#[test]
fn labels_that_come_and_go_do_not_fill_the_folder() {
    let (folder, (_, registry)) = (tempfile::tempdir().unwrap(), registry_at(T));
    run(folder.path(), |root| root.counter("earlier").inc());
    let mut pipeline = start(&registry, config(folder.path()).set("max-files", 5)).unwrap();
    let puts: Family<Counter> = registry.root().metric(Spec::new("puts").labels(["key"]));
    for key in 0..20 {
        puts.with(key.to_string()).inc();
        puts.remove(key.to_string());
        pipeline.flush().unwrap();
    }
    assert_eq!(files(folder.path()).len(), 5);
    assert!(metertree_tests::problems::of(&registry, "overflow") >= 16);

    registry.root().counter("earlier").add(7);
    pipeline.flush().unwrap();
    assert!(files(folder.path())["earlier.csv"].ends_with(",7\n"));
    fs::remove_file(folder.path().join("puts{key=0}.csv")).unwrap();
    puts.with("new").inc();
    pipeline.flush().unwrap();
    assert_eq!(files(folder.path()).len(), 5, "a free place is taken again");
}
