//! The command line, parsed into each command's options.

use std::path::PathBuf;
use std::time::SystemTime;

use clap::{Arg, ArgAction, ArgMatches, value_parser};
use jiff::{Span, Timestamp, ZonedDateTime, civil, tz::TimeZone};
use metertree::data::Selector;

use crate::input::Filter;
use crate::{diff, page, report, tree};

pub(crate) enum Command {
    Report(report::Options),
    Tree(tree::Options),
    Diff(diff::Options),
    Html(page::Options),
}

const EXAMPLES: &str = "\
Examples:
  metertree report logs/ --since 1h
  kubectl logs deploy/shop | metertree tree -
  metertree diff main.log branch.log --fail-over 10%
  metertree html logs/ -o report.html

A program writes these reports when one of its `log` reporters has `format: json`.
The exit status is 0, or 1 for a regression under --fail-over, or 2 for an error.";

const REPORT_EXAMPLES: &str = "\
Examples:
  metertree report web-*.log                     a fleet's percentiles
  metertree report logs/ --by host --sort p99    which host is the slow one
  metertree report logs/ --name 'shop.db.*' --since 1h
  metertree report logs/ --json > day.jsonl      rows that can be merged again";

const TREE_EXAMPLES: &str = "\
Examples:
  metertree tree shop.log --since 2026-03-01T09:00Z --until 2026-03-01T10:00Z
  metertree tree shop.log --name shop.checkout     only the paths through it
  metertree tree shop.log --folded | flamegraph.pl > flame.svg";

const DIFF_EXAMPLES: &str = "\
Examples:
  metertree diff main.log branch.log
  metertree diff main.log branch.log --fail-over 10% --markdown > comment.md

Give each run ten intervals or more: their spread is what tells noise from a change.";

const HTML_EXAMPLES: &str = "\
Examples:
  metertree html logs/ -o report.html
  metertree html shop.log.1.gz shop.log --since 6h -o incident.html";

fn definition() -> clap::Command {
    let input = |id| {
        Arg::new(id)
            .required(true)
            .value_parser(value_parser!(PathBuf))
    };
    let files = input("FILE")
        .num_args(1..)
        .help("A log, which may be gzipped; a folder of them; or - for standard input");
    let flag = |id, help| Arg::new(id).long(id).action(ArgAction::SetTrue).help(help);
    let option = |id, value, help| Arg::new(id).long(id).value_name(value).help(help);
    let filter = [
        option(
            "since",
            "TIME",
            "Only intervals that ended after this: 1h, 2026-03-01, 2026-03-01T09:30Z",
        )
        .value_parser(time),
        option("until", "TIME", "Only intervals that had ended by then").value_parser(time),
        option(
            "name",
            "PATTERN",
            "Only these series: 'shop.*', 'shop.load{table=user}'; may be repeated",
        )
        .alias("filter")
        .action(ArgAction::Append)
        .value_parser(str::parse::<Selector>),
    ];
    let command =
        |name, about, examples| clap::Command::new(name).about(about).after_help(examples);

    let report = command(
        "report",
        "One table for all files and intervals, heaviest first",
        REPORT_EXAMPLES,
    )
    .args([
        files.clone(),
        option("by", "FIELD", "Keep each host's rows apart").value_parser(["host"]),
        option(
            "sort",
            "KEY",
            "name, or a statistic, largest first: sum, self, count, errors, p99, max ...",
        )
        .value_parser(str::parse::<report::Order>),
        flag("json", "Print the merged rows in the report's own format"),
    ]);
    let tree = command("tree", "The call tree: where the time went", TREE_EXAMPLES).args([
        files.clone(),
        flag(
            "folded",
            "Print the stacks that flame-graph tools read, in nanoseconds",
        ),
    ]);
    let diff = command(
        "diff",
        "What changed for each function, per call",
        DIFF_EXAMPLES,
    )
    .args([
        input("BEFORE").help("The earlier run: a log, a folder, or -"),
        input("AFTER").help("The later run"),
        option(
            "fail-over",
            "PERCENT",
            "Exit with 1 if a function's own time grew by more, as in 10%",
        )
        .value_parser(percentage),
        flag(
            "json",
            "Print one JSON object, with the regressions worst first",
        ),
        flag("markdown", "Print Markdown for a pull request").conflicts_with("json"),
    ]);
    let html = command(
        "html",
        "One page with plots and a flame graph, which needs no network",
        HTML_EXAMPLES,
    )
    .args([
        files,
        option(
            "output",
            "OUT",
            "The file to write, or - for standard output",
        )
        .short('o')
        .required(true)
        .value_parser(value_parser!(PathBuf)),
    ]);

    command(
        "metertree",
        "Adds up, compares and draws the JSON reports of metertree",
        EXAMPLES,
    )
    .bin_name("metertree")
    .version(env!("CARGO_PKG_VERSION"))
    .subcommand_required(true)
    .arg_required_else_help(true)
    .subcommands([report, tree, diff, html].map(|command| command.args(filter.clone())))
}

/// Ends the process if the arguments are wrong, or ask for help.
pub(crate) fn parse() -> Command {
    let matches = definition().get_matches();
    let (name, given) = matches.subcommand().expect("a command is required");
    let filter = Filter {
        since: one(given, "since"),
        until: one(given, "until"),
        names: all(given, "name"),
    };
    let path = |id| one(given, id).expect("it is required");
    match name {
        "report" => Command::Report(report::Options {
            inputs: all(given, "FILE"),
            filter,
            by_host: given.contains_id("by"),
            order: one(given, "sort").unwrap_or_default(),
            json: given.get_flag("json"),
        }),
        "tree" => Command::Tree(tree::Options {
            inputs: all(given, "FILE"),
            filter,
            folded: given.get_flag("folded"),
        }),
        "diff" => Command::Diff(diff::Options {
            before: path("BEFORE"),
            after: path("AFTER"),
            filter,
            fail_over: one(given, "fail-over"),
            format: match (given.get_flag("json"), given.get_flag("markdown")) {
                (true, _) => diff::Format::Json,
                (_, true) => diff::Format::Markdown,
                _ => diff::Format::Terminal,
            },
        }),
        _ => Command::Html(page::Options {
            inputs: all(given, "FILE"),
            filter,
            output: path("output"),
        }),
    }
}

fn one<T: Clone + Send + Sync + 'static>(given: &ArgMatches, id: &str) -> Option<T> {
    given.get_one(id).cloned()
}

fn all<T: Clone + Send + Sync + 'static>(given: &ArgMatches, id: &str) -> Vec<T> {
    given.get_many(id).into_iter().flatten().cloned().collect()
}

/// A time without an offset is in UTC, as the reports' own times are.
fn time(text: &str) -> Result<SystemTime, &'static str> {
    let in_utc = || {
        TimeZone::UTC
            .to_timestamp(text.parse::<civil::DateTime>().ok()?)
            .ok()
    };
    let ago = || {
        Some(
            ZonedDateTime::now()
                .checked_sub(text.parse::<Span>().ok()?.abs())
                .ok()?
                .timestamp(),
        )
    };
    let time = text.parse::<Timestamp>().ok().or_else(in_utc).or_else(ago);
    time.and_then(|time| SystemTime::try_from(time).ok())
        .ok_or("give an age such as 90m or 2d, or a time such as 2026-03-01 or 2026-03-01T09:30Z")
}

/// As a share. The sign is required, since `0.1` could mean a tenth or a thousandth.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text
        .strip_suffix('%')
        .and_then(|number| number.trim().parse::<f64>().ok());
    (number.filter(|percent| percent.is_finite() && *percent >= 0.0))
        .map(|percent| percent / 100.0)
        .ok_or("give a percentage with its sign, such as 10%")
}
