//! Gathers the keys of every source into one list, in which later entries win.

use std::collections::HashMap;
use std::path::PathBuf;

use super::environment;
use crate::Error;
use crate::clock::HAS_CLOCK;
use crate::settings::{Entry, Origin};

/// Keeps look-ups, which are linear, quick.
const MAX_KEYS: usize = 5_000;

/// A place to take keys from. Nothing is read before the start.
pub(crate) enum Source {
    Keys(Vec<Entry>),
    File(PathBuf),
    #[cfg(feature = "config")]
    Yaml(String),
    Environment,
}

/// What is wrong with a configuration, and what is merely worth saying.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) errors: Vec<Error>,
    pub(crate) notices: Vec<String>,
}

impl Findings {
    /// Gives the value, or keeps the error.
    pub(super) fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }
}

pub(super) fn gather(sources: Vec<Source>, findings: &mut Findings) -> Vec<Entry> {
    let mut entries = Vec::new();
    for source in sources {
        source.append_to(&mut entries, findings);
    }
    entries
}

impl Source {
    fn append_to(self, entries: &mut Vec<Entry>, findings: &mut Findings) {
        let read = match self {
            Self::Keys(keys) => Ok(keys),
            #[cfg(feature = "config")]
            Self::File(path) => super::file::load(&path, findings),
            #[cfg(not(feature = "config"))]
            Self::File(path) => {
                Err(Error::new(super::types::feature_is_off("config")).in_file(path.display()))
            }
            #[cfg(feature = "config")]
            Self::Yaml(text) => super::file::parse(&text, findings),
            Self::Environment => {
                if let Some(path) = environment::config_file() {
                    let before = findings.errors.len();
                    Self::File(path).append_to(entries, findings);
                    for error in &mut findings.errors[before..] {
                        if error.line().is_none() {
                            *error = error.clone().for_key(environment::CONFIG);
                        }
                    }
                }
                // Bare WebAssembly, the one target without a clock, also traps here.
                let variables = HAS_CLOCK.then(std::env::vars_os).into_iter().flatten();
                Ok(environment::overrides(variables, entries, findings))
            }
        };
        let Some(read) = findings.note(read) else {
            return;
        };
        if let Some(extra) = read.get(MAX_KEYS.saturating_sub(entries.len())) {
            let why = format!("a configuration holds at most {MAX_KEYS} keys");
            return findings.errors.push(extra.error(why));
        }
        refuse_repeats(&read, findings);
        entries.extend(read);
    }
}

/// Within one source a repeated key is a mistake, whether it is written flat or nested.
fn refuse_repeats(entries: &[Entry], findings: &mut Findings) {
    let mut seen = HashMap::new();
    for entry in entries {
        match seen.insert(&entry.key, entry) {
            Some(first) if first.value != entry.value => {
                findings.errors.push(entry.error(match first.origin {
                    Origin::Line(_, line) => format!("already set on line {line}"),
                    _ => "set twice".to_owned(),
                }));
            }
            _ => {}
        }
    }
}
