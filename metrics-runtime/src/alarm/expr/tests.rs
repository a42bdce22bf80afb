use std::time::Duration;

use fastrand::Rng;

use super::*;
use crate::alarm::unit::Scale;
use crate::alarm::window::{EMPTY, Window};

const PERIOD: usize = 3;

/// Judges `text` with every input holding `points`.
fn judge(text: &str, points: [f64; PERIOD], unit: Scale) -> (bool, Option<UnitMismatch>) {
    let (condition, inputs) = parse_expression(text).unwrap_or_else(|why| panic!("{text}: {why}"));
    judge_tree(&condition, inputs.len(), points, unit)
}

fn judge_tree(
    condition: &Expr,
    inputs: usize,
    points: [f64; PERIOD],
    unit: Scale,
) -> (bool, Option<UnitMismatch>) {
    let row = vec![EMPTY; condition.lookback()]
        .into_iter()
        .chain(points)
        .collect();
    let windows = vec![
        Window {
            rows: [(None, row)].into(),
            unit,
            idle: 0
        };
        inputs
    ];
    let evaluator = Evaluator::new(&windows, PERIOD, Duration::from_secs(10));
    (evaluator.holds(condition), evaluator.mismatch())
}

fn holds(text: &str, last: f64, unit: Scale) -> bool {
    judge(text, [EMPTY, EMPTY, last], unit).0
}

/// Arithmetic on the metric `x`, which is 7: its text with as few parentheses as precedence
/// allows, its value, and the level of its outermost operator.
fn arithmetic(random: &mut Rng, depth: u8) -> (String, f64, u8) {
    if depth == 0 || random.u8(..4) == 0 {
        return match random.i8(-9..=9) {
            0 => ("latest(x)".to_owned(), 7.0, 3),
            number => (number.to_string(), number.into(), 3),
        };
    }
    let (left, right) = (arithmetic(random, depth - 1), arithmetic(random, depth - 1));
    let (sign, level, value) = match random.u8(..5) {
        0 => ("+", 1, left.1 + right.1),
        1 => ("-", 1, left.1 - right.1),
        2 => ("*", 2, left.1 * right.1),
        3 => ("/", 2, left.1 / right.1),
        _ => ("%", 2, left.1 % right.1),
    };
    let wrap = |text: String, needed| if needed { format!("({text})") } else { text };
    // `5 % -2` reads as five percent less two.
    let is_ambiguous = sign == "%" && right.0.starts_with('-');
    let left = wrap(left.0, left.2 < level);
    let right = wrap(right.0, right.2 <= level || is_ambiguous);
    let gap = ["", " ", "\n  "][random.usize(..3)];
    (format!("{left}{gap}{sign}{gap}{right}"), value, level)
}

#[test]
fn arithmetic_follows_precedence_and_associates_left() {
    let mut random = Rng::with_seed(1);
    for _ in 0..3000 {
        let (text, value, _) = arithmetic(&mut random, 4);
        if value.is_finite() {
            for (sign, expected) in [("==", true), ("!=", false)] {
                let text = format!("count(x) == 1 && {text} {sign} {value}");
                assert_eq!(holds(&text, 7.0, Scale::NONE), expected, "{text}");
            }
        }
    }
}

#[test]
fn mangled_text_is_refused_or_evaluates_but_never_panics() {
    let seeds = [
        "sum(a.*{k='1,2',é=v}:p99 > 1.5e1ms) >= 2",
        "avg(rate(a, 2)) % 3 < -5% || is_present(a, \"b c\") == 0",
        "round(max(aggregate_labels(a / b, sum(k, j))), 1) != abs(latest(c))",
    ];
    let pieces: Vec<char> = "()'\"{},:.*%-+e1 é&|=<\u{0}".chars().collect();
    let (mut random, mut accepted) = (Rng::with_seed(2), 0);
    for _ in 0..20_000 {
        let mut text: Vec<char> = seeds[random.usize(..seeds.len())].chars().collect();
        for _ in 0..random.usize(1..4) {
            let (at, piece) = (
                random.usize(..text.len()),
                pieces[random.usize(..pieces.len())],
            );
            match random.u8(..3) {
                0 => text.insert(at, piece),
                1 => text[at] = piece,
                _ => _ = text.remove(at),
            }
        }
        let text: String = text.into_iter().collect();
        _ = (parse_composite(&text), parse_metric(&text));
        if let Ok((condition, inputs)) = parse_expression(&text) {
            judge_tree(
                &condition,
                inputs.len(),
                [1.0, EMPTY, 0.0],
                Scale::NANOSECONDS,
            );
            accepted += 1;
        }
    }
    assert!((500..15_000).contains(&accepted), "{accepted}");
}

#[test]
fn a_threshold_rule_means_the_expression_it_shows() {
    let mut random = Rng::with_seed(3);
    let metric = parse_metric("x").unwrap();
    for _ in 0..2000 {
        let (_, comparison) = COMPARISONS[random.usize(..COMPARISONS.len())];
        let (threshold, count) = (random.i8(-2..3).to_string(), random.usize(1..=PERIOD));
        let points = [(); PERIOD].map(|()| {
            if random.bool() {
                random.i8(-2..3).into()
            } else {
                EMPTY
            }
        });
        let (condition, text, _) =
            threshold_condition(&metric, comparison, &threshold, count).unwrap();
        let (own, shown) = (
            judge_tree(&condition, 1, points, Scale::NONE),
            judge(&text, points, Scale::NONE),
        );
        assert_eq!(own, shown, "{text} on {points:?}");
    }
}

#[test]
fn length_depth_and_terms_are_limited() {
    let nested = |depth| format!("{}avg(x){} > 1", "(".repeat(depth), ")".repeat(depth));
    assert!(holds(&nested(30), 2.0, Scale::NONE));
    assert!(holds(
        &format!("avg(x){} == 126", " + 1".repeat(125)),
        1.0,
        Scale::NONE
    ));
    for (text, why) in [
        (nested(31), "32 levels"),
        ("(".repeat(4000), "32 levels"),
        (format!("avg(x){} > 1", "+1".repeat(126)), "128 terms"),
        (" ".repeat(4097), "4096 bytes"),
    ] {
        assert!(parse_expression(&text).unwrap_err().contains(why), "{why}");
    }
    assert!(
        parse_composite(&"(".repeat(4000))
            .unwrap_err()
            .contains("32 levels")
    );
}

#[test]
fn units_convert_exactly() {
    for (threshold, unit, value) in [
        ("1.1ms", Scale::NANOSECONDS, 1_100_000.0),
        ("1.5 s", Scale::named("ms"), 1500.0),
        ("250ms", Scale::named("seconds"), 0.25),
        ("2min", Scale::named("s"), 120.0),
        ("7%", Scale::NONE, 0.07),
        ("99.9%", Scale::TEN_THOUSANDTHS, 9990.0),
        ("80 %", Scale::named("percent"), 80.0),
        ("1.5KB", Scale::named("bytes"), 1536.0),
        ("1 - 7%", Scale::TEN_THOUSANDTHS, 9300.0),
        ("1 - 7%", Scale::NONE, 0.93),
        ("20% + 0.5", Scale::named("%"), 70.0),
        ("80% / 2", Scale::TEN_THOUSANDTHS, 4000.0),
        ("80% * 50%", Scale::TEN_THOUSANDTHS, 4000.0),
        ("10000 * (1 - 20%)", Scale::TEN_THOUSANDTHS, 8000.0),
        ("2s", Scale::named("millis"), 2000.0),
        ("3000000B", Scale::named("MB"), 3.0),
        ("1MB", Scale::named("MB"), 1.048576),
        ("1MB", Scale::named("KB"), 1024.0),
        ("max(x) * 50% + 1ms", Scale::named("ms"), 2.0),
    ] {
        assert!(
            holds(&format!("max(x) == {threshold}"), value, unit),
            "{threshold}"
        );
        assert!(
            holds(&format!("{threshold} == max(x)"), value, unit),
            "{threshold}"
        );
    }
}

#[test]
fn a_percentage_scales_whatever_is_not_a_share_itself() {
    for (text, value, unit) in [
        ("max(x) / 50% == 6ms", 3.0, Scale::named("ms")),
        ("max(x) / 50% == 6", 3.0, Scale::NONE),
        ("max(x) / 50% == 1.6", 8000.0, Scale::TEN_THOUSANDTHS),
    ] {
        assert!(holds(text, value, unit), "{text}");
    }
}

#[test]
fn comparisons_may_be_compared_but_not_chained() {
    for text in ["max(x) > 1 == 1", "(max(x) > 1) + (max(x) > 2) > 1"] {
        assert!(holds(text, 3.0, Scale::NONE), "{text}");
    }
    let error = parse_expression("1 < avg(x) <= 5").unwrap_err();
    assert!(error.contains("cannot be chained"), "{error}");
}

#[test]
fn the_label_matchers_of_promql_are_refused() {
    for text in ["x{k=~'5..'}", "x{k=='5'}", "x{k=5 j='6'}"] {
        let error = parse_metric(text).unwrap_err();
        assert!(error.contains("is not a plain value"), "{text}: {error}");
    }
    for text in [
        "x{k=it's}",
        "x{k=a b}",
        "x{k='~5'}",
        "x{k=~me}",
        "x{k=YQ==}",
    ] {
        assert!(parse_metric(text).is_ok(), "{text}");
    }
}

#[test]
fn doubtful_units_are_noticed() {
    let points = [5e9; PERIOD];
    assert_eq!(
        judge("max(x) > 30ms", points, Scale::NONE),
        (false, Some(UnitMismatch::WrongUnit))
    );
    assert_eq!(
        judge("max(x) > 5%", points, Scale::NANOSECONDS),
        (false, Some(UnitMismatch::WrongUnit))
    );
    assert_eq!(
        judge("max(x) > 30", points, Scale::NANOSECONDS),
        (true, Some(UnitMismatch::BareNanoseconds))
    );
    assert_eq!(
        judge("max(x) / 1e6 > 30", points, Scale::NANOSECONDS),
        (true, None)
    );
}

#[test]
fn functions_work_point_by_point() {
    for text in [
        "latest(round(x, 2)) == 1.01",
        "min(floor(x)) == -3 && min(ceil(x)) == -2 && max(abs(x)) == 2.5",
        "min(round(x, 0)) == -3",
        "count(increase(x, 1)) == 2 && max(rate(x, 1)) == 0.3",
    ] {
        assert!(judge(text, [-2.5, 0.5, 1.005], Scale::NONE).0, "{text}");
    }
}

#[test]
fn and_binds_tighter_only_in_composites() {
    assert!(!holds(
        "max(x) == 1 || max(x) == 2 && max(x) == 3",
        1.0,
        Scale::NONE
    ));
    let (composite, _) = parse_composite("a || b && c").unwrap();
    assert_eq!(composite, parse_composite("a || (b && c)").unwrap().0);
}

#[test]
fn a_star_is_a_segment_or_multiplies() {
    for (text, names) in [
        ("max(a*b) > 0", &["a", "b"][..]),
        ("max(a.*) > 0", &["a.*"]),
        ("max(*.load*2) > 0", &["*.load"]),
        ("max('load_*') > max('load_*')", &["load_*"]),
    ] {
        let (_, inputs) = parse_expression(text).unwrap();
        assert_eq!(
            inputs.iter().map(|input| &input.name).collect::<Vec<_>>(),
            names
        );
    }
}

#[test]
fn mistakes_are_explained() {
    for (text, why) in [
        ("sum(x > 1", "expected `)` at the end"),
        ("sum(x = 1) > 0", "at character 7"),
        ("sum(p99(x) > 1) > 0", "write `metric:p99`"),
        ("lastest(x) > 0", "did you mean `latest`?"),
        ("avg(x) > 3 parsecs", "`parsecs` is not a unit"),
        ("avg(x:median) > 1", "not a statistic"),
        (
            "top_n(x, 3, des) > 0",
            "not a function that alarm rules can use",
        ),
    ] {
        let error = parse_expression(text).unwrap_err();
        assert!(error.contains(why), "{text}: {error}");
    }
}
