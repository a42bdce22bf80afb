//! Who is reporting.

use std::env;

use super::Settings;
use crate::error::Error;
use crate::id::host_name;

/// The process that a batch comes from, as the keys under `metrics.task.` describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    host: String,
    port: u16,
    component: String,
    id: i64,
}

impl Task {
    pub(super) fn parse(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            host: settings.parse("host")?.unwrap_or_else(host_name),
            port: settings.parse("port")?.unwrap_or(0),
            component: settings.text("component")?.unwrap_or_else(program_name),
            id: settings.parse("id")?.unwrap_or(0),
        })
    }

    /// By default this machine's name, or `localhost` where that cannot be found.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// By default 0.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// By default the name of the executable.
    pub fn component(&self) -> &str {
        &self.component
    }

    /// By default 0.
    pub fn id(&self) -> i64 {
        self.id
    }
}

impl Default for Task {
    fn default() -> Self {
        Self {
            host: host_name(),
            port: 0,
            component: program_name(),
            id: 0,
        }
    }
}

fn program_name() -> String {
    let path = env::current_exe().unwrap_or_default();
    path.file_stem()
        .map_or("main".into(), |name| name.to_string_lossy().into_owned())
}
