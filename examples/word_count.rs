//! Counts the lines, words and bytes of every file under a directory, on several threads.
//!
//! ```text
//! cargo run --example word_count -- DIRECTORY
//! ```
//!
//! The report is the only output. Its counts are those of `find DIRECTORY -type f` and `wc`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use metertree::{Counter, Error, Histogram, Metrics, timed};

const THREADS: usize = 4;

#[derive(Metrics)]
#[metrics(group = "text")]
struct Text {
    /// Line ends.
    lines: Counter,
    /// Runs of anything but ASCII white space.
    words: Counter,
    /// Bytes read.
    bytes: Counter,
    /// The size of each file.
    #[metric(unit = "bytes")]
    file_size: Histogram,
}

/// Adds the directory's entries to `directories` and `files`. Follows no symbolic link.
#[timed]
fn list(path: &Path, directories: &mut Vec<PathBuf>, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => directories.push(entry.path()),
            kind if kind.is_file() => files.push(entry.path()),
            _ => {}
        }
    }
    Ok(())
}

#[timed]
fn count_file(path: &Path) -> io::Result<()> {
    let text = Text::global();
    let mut file = BufReader::new(File::open(path)?);
    let (mut size, mut in_word) = (0, false);
    while let chunk @ [_, ..] = file.fill_buf()? {
        for byte in chunk {
            let is_space = matches!(byte, b' ' | b'\t'..=b'\r');
            if !is_space && !in_word {
                text.words.inc();
            }
            if *byte == b'\n' {
                text.lines.inc();
            }
            in_word = !is_space;
        }
        let length = chunk.len();
        file.consume(length);
        text.bytes.add(length as u64);
        size += length as u64;
    }
    text.file_size.record(size);
    Ok(())
}

fn main() -> Result<(), Error> {
    let root = std::env::args_os().nth(1).map(PathBuf::from);
    let root = root.ok_or_else(|| Error::new("usage: word_count DIRECTORY"))?;
    if !root.is_dir() {
        return Err(Error::new(format!("{} is not a directory", root.display())));
    }
    metertree::start()?.until_exit();

    let (mut directories, mut files) = (vec![root], Vec::new());
    while let Some(path) = directories.pop() {
        complain(&path, list(&path, &mut directories, &mut files));
    }

    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                while let Some(path) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
                    complain(path, count_file(path));
                }
            });
        }
    });
    Ok(())
}

fn complain(path: &Path, outcome: io::Result<()>) {
    if let Err(error) = outcome {
        eprintln!("{}: {error}", path.display());
    }
}
