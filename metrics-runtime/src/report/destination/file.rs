//! A regular file that rotates by size.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use crate::os::without_write_signals;
use crate::report::Context;

/// When a file is set aside, and how many of those are kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rotation {
    pub(super) size: u64,
    pub(super) keep: u32,
    /// The size is so small, and so bare, that megabytes may have been meant.
    pub(super) lacks_unit: bool,
}

/// Opened anew for each report, so that it follows whatever an outside logrotate did in between:
/// renaming, deleting or truncating.
#[derive(Debug)]
pub(super) struct RotatingFile {
    path: PathBuf,
    rotation: Rotation,
    /// Whole lines that the disk has not taken yet.
    unwritten: Vec<u8>,
    context: Context,
    has_warned: Cell<bool>,
}

impl RotatingFile {
    /// Creates the file if it is missing, which also shows that it can be written.
    pub(super) fn create(path: PathBuf, rotation: Rotation, context: &Context) -> io::Result<Self> {
        if rotation.lacks_unit {
            let size = rotation.size;
            context.warn(format_args!(
                "`rotate.size: {size}` means {size} bytes, so reports are soon rotated away; \
                 for megabytes write `{size} MB`"
            ));
        }
        let file = Self {
            path,
            rotation,
            unwritten: Vec::new(),
            context: context.clone(),
            has_warned: Cell::new(false),
        };
        file.open()?;
        Ok(file)
    }

    pub(super) fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        self.unwritten.extend_from_slice(lines);
        self.catch_up()
    }

    /// Writes the lines that an earlier, failed write left pending.
    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        let mut written = 0;
        let result = without_write_signals(|| self.write_from(&mut written));
        self.unwritten = self.unwritten.split_off(written);
        result
    }

    fn write_from(&self, written: &mut usize) -> io::Result<()> {
        // A file that cannot be renamed, such as one mounted into a container, grows past its
        // limit. That is an error, but no reason to stop reporting.
        let mut rotated = Ok(());
        let mut files_filled = 0;
        while *written < self.unwritten.len() {
            let rest = &self.unwritten[*written..];
            let mut file = self.open()?;
            let length = self.end_last_line(&mut file)?;
            // One more rotation would throw away the beginning of this very report.
            let is_last_file = files_filled > self.rotation.keep;
            if is_last_file && !self.has_warned.replace(true) {
                self.context.warn(
                    "one report is larger than all the files that `rotate.size` and `rotate.keep` \
                     allow, so only the latest is kept",
                );
            }
            let limit = if rotated.is_ok() && !is_last_file {
                self.rotation.size
            } else {
                u64::MAX
            };
            let room = limit.saturating_sub(length);
            let lines = match whole_lines(rest, usize::try_from(room).unwrap_or(usize::MAX)) {
                [] if length > 0 => {
                    drop(file);
                    rotated = self.rotate();
                    continue;
                }
                // A line longer than the limit gets a file to itself.
                [] => rest
                    .split_inclusive(|&byte| byte == b'\n')
                    .next()
                    .unwrap_or(rest),
                lines => lines,
            };
            let (taken, result) = write_counting(&mut file, lines);
            let complete = whole_lines(lines, taken).len();
            *written += complete;
            files_filled += 1;
            // Take back half a line, unless someone else has written behind it.
            if complete < taken && file.metadata()?.len() == length + taken as u64 {
                file.set_len(length + complete as u64)?;
            }
            result?;
        }
        rotated
    }

    fn open(&self) -> io::Result<File> {
        OpenOptions::new()
            .append(true)
            .create(true)
            .open(&self.path)
    }

    /// Ends a line that a crash cut short, so that it does not spoil the next one, and returns
    /// the file's length.
    fn end_last_line(&self, file: &mut File) -> io::Result<u64> {
        let length = file.metadata()?.len();
        if length == 0 || self.last_byte().unwrap_or(b'\n') == b'\n' {
            return Ok(length);
        }
        file.write_all(b"\n")?;
        Ok(length + 1)
    }

    fn last_byte(&self) -> io::Result<u8> {
        let mut file = File::open(&self.path)?;
        let mut byte = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut byte)?;
        Ok(byte[0])
    }

    /// Makes the file `name.1`, after moving the older ones up. The oldest is overwritten.
    fn rotate(&self) -> io::Result<()> {
        let keep = self.rotation.keep;
        let result = if keep == 0 {
            fs::remove_file(&self.path)
        } else {
            // Stopping at the first gap means that a rotation which keeps failing halfway
            // does not push out one more old file at each attempt.
            let free = (1..keep)
                .find(|&age| !self.rotated_path(age).exists())
                .unwrap_or(keep);
            (0..free)
                .rev()
                .try_for_each(|age| fs::rename(self.rotated_path(age), self.rotated_path(age + 1)))
        };
        match result {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(io::Error::new(
                error.kind(),
                format!("it is past its size limit and cannot be rotated: {error}"),
            )),
            _ => Ok(()),
        }
    }

    fn rotated_path(&self, age: u32) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        if age > 0 {
            path.push(format!(".{age}"));
        }
        path.into()
    }
}

/// The longest run of whole lines within the first `limit` bytes.
fn whole_lines(lines: &[u8], limit: usize) -> &[u8] {
    let within = &lines[..limit.min(lines.len())];
    &lines[..within
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |last| last + 1)]
}

/// Like `write_all`, but also tells how far it got.
fn write_counting(file: &mut File, bytes: &[u8]) -> (usize, io::Result<()>) {
    let mut taken = 0;
    while taken < bytes.len() {
        match file.write(&bytes[taken..]) {
            Ok(0) => return (taken, Err(ErrorKind::WriteZero.into())),
            Ok(count) => taken += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return (taken, Err(error)),
        }
    }
    (taken, Ok(()))
}
