//! Finds out what a configured path leads to.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Debug, PartialEq)]
pub(super) enum Target {
    StandardOutput,
    StandardError,
    /// A pipe, device or inherited descriptor.
    Special(PathBuf),
    /// A regular file, or nothing yet. Links are resolved, so rotation leaves them in place.
    Regular(PathBuf),
}

/// The result is absolute, so that the program may change its directory later.
pub(super) fn resolve(path: &Path) -> io::Result<Target> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        if let Some(target) = descriptor(&path) {
            return Ok(target);
        }
        let kind = match fs::symlink_metadata(&path) {
            Ok(metadata) => metadata.file_type(),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Target::Regular(path)),
            Err(error) => return Err(error),
        };
        if kind.is_file() {
            return Ok(Target::Regular(path));
        } else if kind.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        } else if !kind.is_symlink() {
            return Ok(Target::Special(path));
        }
        let link = fs::read_link(&path)?;
        path.pop();
        path.push(link);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Paths that name an open descriptor are never rotated, even when that descriptor is a regular
/// file. The standard streams are not opened a second time either: that fails for a socket, and
/// with `> file` the program's own output would overwrite the reports.
fn descriptor(path: &Path) -> Option<Target> {
    let in_descriptor_table = path.parent().is_some_and(|folder| {
        folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
    });
    match path.to_str()? {
        "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1" => Some(Target::StandardOutput),
        "/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2" => Some(Target::StandardError),
        _ => in_descriptor_table.then(|| Target::Special(path.to_owned())),
    }
}
