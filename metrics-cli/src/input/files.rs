//! From the arguments to files, and from a file to its lines.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::{fmt, mem};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;
use metertree::Error;

pub(super) const MAX_LINE_BYTES: u64 = 16 << 20;
const BUFFER_BYTES: usize = 64 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) struct Source {
    pub(super) path: PathBuf,
    /// None for a pipe.
    pub(super) bytes: Option<u64>,
    /// It was not asked for by name, so it may well be something else than a log.
    pub(super) is_in_folder: bool,
}

/// The files that `arguments` name, with a folder's in the order of their names.
pub(super) fn sources(arguments: &[PathBuf]) -> Result<Vec<Source>, Error> {
    let mut sources = Vec::new();
    for path in arguments {
        let metadata = (!is_standard_stream(path)).then(|| fs::metadata(path));
        match metadata.transpose().map_err(unreadable(path))? {
            Some(metadata) if metadata.is_dir() => add_folder(path, &mut sources)?,
            metadata => sources.push(Source {
                path: path.clone(),
                bytes: metadata
                    .filter(fs::Metadata::is_file)
                    .map(|file| file.len()),
                is_in_folder: false,
            }),
        }
    }
    Ok(sources)
}

/// Takes regular files and links to them. A pipe could block, and a link to a folder could loop.
fn add_folder(folder: &Path, sources: &mut Vec<Source>) -> Result<(), Error> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(unreadable(folder))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_folder(&path, sources)?;
        } else if let Some(file) = fs::metadata(&path).ok().filter(fs::Metadata::is_file) {
            sources.push(Source {
                path,
                bytes: Some(file.len()),
                is_in_folder: true,
            });
        }
    }
    Ok(())
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(format!("{}: {error}", path.display()))
}

impl Source {
    pub(super) fn open(&self, progress: &ProgressBar) -> io::Result<Lines> {
        let raw: Box<dyn Read> = if is_standard_stream(&self.path) {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(&self.path)?)
        };
        let mut raw = BufReader::with_capacity(BUFFER_BYTES, progress.wrap_read(raw));
        let is_gzip = raw.fill_buf()?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read> = if is_gzip {
            Box::new(MultiGzDecoder::new(raw))
        } else {
            Box::new(raw)
        };
        // PowerShell's `>` writes UTF-16.
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Lines {
            text: BufReader::with_capacity(BUFFER_BYTES, Box::new(text)),
            lent: 0,
            line: Vec::new(),
            is_gzip,
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_standard_stream(&self.path) {
            f.write_str("standard input")
        } else {
            self.path.display().fmt(f)
        }
    }
}

pub(super) struct Lines {
    text: BufReader<Box<dyn Read>>,
    /// How much of its buffer the last line was.
    lent: usize,
    /// A line that did not lie whole in the buffer.
    line: Vec<u8>,
    pub(super) is_gzip: bool,
}

pub(super) enum Line<'a> {
    Whole(&'a [u8]),
    TooLong,
}

impl Lines {
    pub(super) fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        self.text.consume(mem::take(&mut self.lent));
        if let Some(end) = memchr::memchr(b'\n', self.text.buffer()) {
            self.lent = end + 1;
            return Ok(Some(Line::Whole(&self.text.buffer()[..=end])));
        }
        self.line.clear();
        let mut bounded = self.text.by_ref().take(MAX_LINE_BYTES + 1);
        let bytes = bounded.read_until(b'\n', &mut self.line)? as u64;
        if bytes > MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.text.skip_until(b'\n')?;
            return Ok(Some(Line::TooLong));
        }
        Ok((bytes > 0).then_some(Line::Whole(&self.line)))
    }
}
