//! Other projects' environment variables, which stand in for keys that are not set.

use super::{Entry, Origin, Raw};

/// A variable that is set and not blank. Its value may be a secret.
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) value: String,
}

impl Variable {
    pub(crate) fn read(name: &str) -> Option<Self> {
        let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
        let name = name.to_owned();
        (!value.is_empty()).then_some(Self { name, value })
    }
}

/// Keys for [`Settings::or`](super::Settings::or). An error in one names its variable.
#[derive(Default)]
pub(crate) struct Fallbacks(pub(super) Vec<Entry>);

impl Fallbacks {
    pub(crate) fn set(&mut self, key: &str, from: &Variable, value: &str) {
        self.0.push(Entry {
            origin: Origin::Environment(from.name.clone()),
            ..Entry::in_code(key, Raw::Text(value.to_owned()))
        });
    }

    pub(crate) fn copy(&mut self, key: &str, variable: Option<Variable>) {
        if let Some(variable) = variable {
            self.set(key, &variable, &variable.value);
        }
    }
}
