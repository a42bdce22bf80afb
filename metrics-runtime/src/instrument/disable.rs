//! Switches functions off while the program runs, by patterns of their names.

use crate::data::glob_matches;
use crate::sync::Lock;

pub(super) trait Switch: Sync {
    fn turn(&'static self, on: bool);
}

struct Switches {
    patterns: Vec<String>,
    /// Every function that has been called, by name.
    functions: Vec<(&'static str, &'static dyn Switch)>,
}

static SWITCHES: Lock<Switches> = Lock::new(Switches {
    patterns: Vec::new(),
    functions: Vec::new(),
});

impl Switches {
    fn is_on(&self, name: &str) -> bool {
        !self
            .patterns
            .iter()
            .any(|pattern| glob_matches(pattern, name))
    }
}

/// Switches off the functions that match, those yet to be called too, and all others on.
#[cfg(feature = "report")]
pub(crate) fn disable(patterns: Vec<String>) {
    let mut switches = SWITCHES.lock();
    switches.patterns = patterns;
    for (name, switch) in &switches.functions {
        switch.turn(switches.is_on(name));
    }
}

/// Whether the function is on. Its `switch` is set so, now and whenever the patterns change.
pub(super) fn connect(name: &'static str, switch: Option<&'static dyn Switch>) -> bool {
    let mut switches = SWITCHES.lock();
    let is_on = switches.is_on(name);
    if let Some(switch) = switch {
        switch.turn(is_on);
        switches.functions.push((name, switch));
    }
    is_on
}
