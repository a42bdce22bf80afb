//! The `metertree` command: adds up, compares and draws JSON reports.

mod arguments;
mod diff;
mod figures;
mod input;
mod page;
mod report;
mod table;
mod terminal;
mod tree;

use std::process::ExitCode;

use arguments::Command;
use metertree::Error;

/// How the command ends. Of two that apply, the later one counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    Regression = 1,
    Failure = 2,
}

fn run(command: Command) -> Result<Status, Error> {
    match command {
        Command::Report(options) => report::run(&options),
        Command::Tree(options) => tree::run(&options),
        Command::Diff(options) => diff::run(&options),
        Command::Html(options) => page::run(&options),
    }
}

fn main() -> ExitCode {
    let status = run(arguments::parse()).unwrap_or_else(|error| {
        terminal::error(error);
        Status::Failure
    });
    ExitCode::from(status as u8)
}
