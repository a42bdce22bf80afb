//! This machine's name.

use std::{env, fs};

/// The standard library has no stable call for this, so try where each system leaves it.
pub(crate) fn host_name() -> String {
    let files =
        ["/proc/sys/kernel/hostname", "/etc/hostname"].map(|file| fs::read_to_string(file).ok());
    let variables = ["COMPUTERNAME", "HOSTNAME"].map(|variable| env::var(variable).ok());
    let mut names = files
        .into_iter()
        .chain(variables)
        .flatten()
        .map(|name| name.trim().to_owned());
    names
        .find(|name| !name.is_empty())
        .unwrap_or_else(|| "localhost".to_owned())
}
