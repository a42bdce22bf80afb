//! Who is reporting.

use std::{env, fs};

use super::Settings;
use crate::error::Error;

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

/// The standard library has no stable call for this, so try where each system leaves it.
fn host_name() -> String {
    let files = ["/proc/sys/kernel/hostname", "/etc/hostname"];
    let variables = ["COMPUTERNAME", "HOSTNAME"];
    files
        .into_iter()
        .filter_map(|file| fs::read_to_string(file).ok())
        .chain(
            variables
                .into_iter()
                .filter_map(|variable| env::var(variable).ok()),
        )
        .map(|name| name.trim().to_owned())
        .find(|name| !name.is_empty())
        .unwrap_or_else(|| "localhost".to_owned())
}

fn program_name() -> String {
    let path = env::current_exe().unwrap_or_default();
    path.file_stem()
        .map_or("main".into(), |name| name.to_string_lossy().into_owned())
}
