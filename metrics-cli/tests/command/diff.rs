use std::time::Duration;

use serde_json::{Value, json};

use crate::{Folder, HOSTILE, RELEASED, assert_has, calls, record};

/// A run in which `load` takes these microseconds in each minute.
fn run(count: u64, load: &[u64]) -> String {
    let minute = |(at, &micros)| {
        calls(
            at,
            count,
            &[("main", 1), ("checkout", 300), ("load", micros)],
        )
    };
    (0..).zip(load).map(minute).collect()
}

/// The exit status at 10 %, and the JSON.
fn diff(before: String, after: String) -> (i32, Value) {
    let outcome =
        Folder::with(&[("a", before), ("b", after)]).run("diff a b --fail-over 10% --json");
    (outcome.status, serde_json::from_str(&outcome.out).unwrap())
}

fn verdicts(diff: &Value) -> Vec<String> {
    let entries =
        ["regressions", "improvements", "others"].map(|list| diff[list].as_array().unwrap());
    let text = |entry: &Value| {
        ["name", "verdict"]
            .map(|key| entry[key].as_str().unwrap())
            .join(": ")
    };
    entries.into_iter().flatten().map(text).collect()
}

const STEADY: [u64; 6] = [500, 505, 495, 510, 490, 500];

#[test]
fn the_function_whose_own_time_grew_is_blamed_and_not_its_callers() {
    let slower = STEADY.map(|micros| micros * 13 / 10);
    let (status, found) = diff(run(100, &STEADY), run(50, &slower));
    assert_eq!(
        verdicts(&found),
        [
            "load: slower",
            "checkout: callees changed",
            "main: callees changed"
        ]
    );
    assert_eq!(
        (status, &found["regressions"][0]["change"]),
        (1, &json!(0.3))
    );

    let (status, found) = diff(run(100, &slower), run(100, &STEADY));
    assert_eq!((status, &*verdicts(&found)[0]), (0, "load: faster"));
}

#[test]
fn only_fail_over_fails_and_only_above_its_share() {
    let folder = Folder::with(&[
        ("a", run(100, &STEADY)),
        ("b", run(100, &STEADY.map(|micros| micros + 40))),
    ]);
    let status = |more| folder.run(&format!("diff a b{more}")).status;
    assert_eq!(
        ["", " --fail-over 10%", " --fail-over 7.5%"].map(status),
        [0, 0, 1]
    );
    assert_has(
        &folder.output("diff a b"),
        "load       500µs ±2%  540µs ±2%   +8.0%",
    );
}

#[test]
fn noise_is_no_regression() {
    let uneven = [400, 700, 450, 650, 500, 420];
    for (before, after, verdict) in [
        (
            run(100, &uneven),
            run(100, &uneven.map(|micros| micros + 100)),
            "load: within noise",
        ),
        (
            run(100, &STEADY),
            run(100, &[500, 505, 9_000, 510, 490, 500]),
            "load: unchanged",
        ),
        (run(4, &STEADY), run(4, &[900; 6]), "load: too few calls"),
        (
            calls(0, 99, &[("caller", 1), ("f", 500)]),
            calls(0, 99, &[("caller", 2), ("f", 500)]),
            "caller: unchanged",
        ),
    ] {
        let (status, found) = diff(before, after);
        assert!(
            status == 0 && verdicts(&found).contains(&verdict.into()),
            "{found}"
        );
    }
}

#[test]
fn a_machine_whose_speed_swings_neither_hides_a_regression_nor_makes_one() {
    // The machine takes half as long again in the first `slow` of twelve minutes.
    let run = |slow, load: u64| {
        let minute = |at| {
            let functions = [("a", 100), ("b", 200), ("c", 300), ("load", load)];
            let halves = if at < slow { 3 } else { 2 };
            calls(
                at,
                50,
                &functions.map(|(name, own)| (name, own * halves / 2)),
            )
        };
        (0..12).map(minute).collect::<String>()
    };
    let (status, found) = diff(run(9, 500), run(3, 600));
    let [regression] = &found["regressions"].as_array().unwrap()[..] else {
        panic!("{found}");
    };
    assert_eq!(status, 1);
    assert_eq!(
        [&regression["name"], &regression["of"]],
        ["load", "even pace"]
    );
    assert!((regression["change"].as_f64().unwrap() - 0.2).abs() < 1e-6);

    assert_eq!(diff(run(3, 500), run(9, 500)).0, 0);
    // With no speed in common, all of them may really have become slower.
    assert_eq!(diff(run(0, 500), run(12, 500)).0, 1);
}

#[test]
fn calls_that_were_held_up_neither_hide_a_regression_nor_make_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut run = |micros| {
        record("a", 12, |root, _| {
            let held_up = [Duration::from_millis(random.u64(..30))];
            let times = [Duration::from_micros(micros); 100]
                .into_iter()
                .chain(held_up);
            times.for_each(|time| root.timer("t").record(time));
        })
    };
    for _ in 0..5 {
        assert_eq!(diff(run(50), run(50)).0, 0);
        let (status, found) = diff(run(50), run(60));
        assert_eq!(
            (status, &found["regressions"][0]["of"]),
            (1, &json!("median"))
        );
    }
}

#[test]
fn nor_do_swings_and_held_up_calls_together() {
    // Every other minute is slower by half. In the first `held_up`, a call of `load` waits as well.
    let run = |load: u64, held_up| {
        let log = record("a", 12, |root, minute| {
            for (name, micros) in [("a", 100), ("b", 200), ("c", 300), ("load", load)] {
                let time = Duration::from_micros(micros * (2 + minute % 2) / 2);
                (0..50).for_each(|_| root.timer(name).record(time));
            }
            if minute < held_up {
                root.timer("load").record(Duration::from_millis(10));
            }
        });
        let as_function = |line| {
            let mut row: Value = serde_json::from_str(line).unwrap();
            (row["kind"], row["self"]) = (json!("function"), row["sum"].clone());
            format!("{row}\n")
        };
        let timers = log.lines().filter(|line| line.contains(r#""timer""#));
        timers.map(as_function).collect::<String>()
    };
    assert_eq!(diff(run(500, 0), run(500, 10)).0, 0);
    let (_, found) = diff(run(500, 10), run(600, 0));
    assert_eq!(verdicts(&found)[0], "load: slower");
    assert_eq!(found["regressions"][0]["of"], "even pace");
}

#[test]
fn a_regression_of_only_the_slowest_calls_is_found() {
    let run = |slowest| {
        record("a", 6, |root, _| {
            let micros = [50; 99].into_iter().chain([slowest]);
            micros.for_each(|micros| root.timer("t").record(Duration::from_micros(micros)));
        })
    };
    let (status, found) = diff(run(1000), run(3000));
    assert_eq!(
        (status, &found["regressions"][0]["of"]),
        (1, &json!("mean"))
    );
}

#[test]
fn one_interval_is_judged_by_the_spread_of_its_calls() {
    let (status, found) = diff(run(100, &[500]), run(100, &[650]));
    assert_eq!(status, 1);
    assert_has(
        found["warnings"][0].as_str().unwrap(),
        "fewer than 5 intervals",
    );

    // All of the difference is one call that was held up.
    let with_outlier = calls(0, 100, &[("f", 650)])
        .replace(r#""max":663000"#, r#""max":15000000"#)
        .replace(r#""min":637000"#, r#""min":490000"#);
    let (_, found) = diff(calls(0, 100, &[("f", 500)]), with_outlier);
    assert_eq!(verdicts(&found), ["f: within noise"]);
}

#[test]
fn the_worst_is_the_one_that_added_most_time() {
    let before = calls(0, 100, &[("a", 10), ("b", 100), ("gone", 1)]);
    let (_, found) = diff(before, calls(0, 100, &[("a", 20), ("b", 150), ("new", 1)]));
    assert_eq!(
        verdicts(&found),
        ["b: slower", "a: slower", "new: new", "gone: gone"]
    );
}

#[test]
fn rows_without_self_are_compared_whole_and_it_says_so() {
    let (status, found) = diff(
        run(100, &STEADY)
            .lines()
            .filter(|line| line.contains("function"))
            .map(|line| line.replace("self", "other") + "\n")
            .collect(),
        run(100, &[700; 6]),
    );
    assert_eq!(
        (status, found["regressions"].as_array().unwrap().len()),
        (1, 3)
    );
    assert_has(found["warnings"][0].as_str().unwrap(), "without `self`");
}

#[test]
fn runs_with_nothing_in_common_are_an_error() {
    let outcome =
        Folder::with(&[("a", RELEASED), ("b", &run(100, &STEADY))]).run("diff a b --fail-over 10%");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.err, "in both runs");
}

#[test]
fn names_stay_text_in_markdown_and_json() {
    let log = |micros| calls(0, 100, &[("__plain__", 5), (HOSTILE, micros)]);
    let folder = Folder::with(&[("a", log(100)), ("b", log(200))]);
    let markdown = folder.output("diff a b --markdown");
    assert_has(&markdown, "**1 regression of more than 5% ");
    assert_has(&markdown, "| `__plain__` | 5µs | 5µs | +0.0% |");
    for markup in ["<img", "</script", "@all", "](b)"] {
        assert!(!markdown.contains(markup), "{markdown}");
    }
    let mut table_lines = markdown.lines().filter(|line| line.starts_with('|'));
    assert!(
        table_lines.all(|line| line.matches('|').count() == 9),
        "{markdown}"
    );
    let found: Value = serde_json::from_str(&folder.output("diff a b --json")).unwrap();
    assert_eq!(found["regressions"][0]["name"], HOSTILE);
}
