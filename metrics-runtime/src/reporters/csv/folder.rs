//! The files of one folder: which belongs to whom, and appending to them.
//!
//! A file is open only while one row is written, so the reporter needs one descriptor.

use std::collections::HashSet;
use std::fs::{self, DirEntry, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::name::Stems;
use crate::os::without_write_signals;

const HASHED_ATTEMPTS: u8 = 16;

pub(super) struct Folder {
    path: PathBuf,
    claimed: HashSet<String>,
    pub(super) max_files: usize,
    /// The CSV files in it. They are counted only in a report that needs a new one.
    files: Option<usize>,
}

/// The right to append to one file.
pub(super) struct Claim {
    name: String,
    header: &'static str,
}

#[derive(PartialEq)]
enum Found {
    Nothing,
    /// An empty file, or one with the right header.
    Ours,
    Other,
}

impl Folder {
    pub(super) fn new(path: PathBuf, max_files: usize) -> Self {
        Self {
            path,
            claimed: HashSet::new(),
            max_files,
            files: None,
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Finds the file that a series used before, or else the plainest name that is free. None if
    /// that would be one file too many.
    pub(super) fn claim(
        &mut self,
        stems: &Stems,
        suffix: &str,
        header: &'static str,
    ) -> io::Result<Option<Claim>> {
        let file_name = |stem: &str| format!("{stem}{suffix}.csv");
        // A series that once had to give way keeps its file, even if the other is gone.
        let gave_way = self.find(&file_name(&stems.hashed(0)), header)? == Found::Ours;
        let plain = stems.plain().filter(|_| !gave_way).map(file_name);
        let hashed = (0..HASHED_ATTEMPTS).map(|attempt| file_name(&stems.hashed(attempt)));
        for name in plain.into_iter().chain(hashed) {
            let found = self.find(&name, header)?;
            if found == Found::Nothing && !self.make_room()? {
                return Ok(None);
            }
            if found != Found::Other {
                self.claimed.insert(name.clone());
                return Ok(Some(Claim { name, header }));
            }
        }
        Err(io::Error::other("every file name for it is taken"))
    }

    /// Files may have been moved away since the last report.
    pub(super) fn forget_count(&mut self) {
        self.files = None;
    }

    fn make_room(&mut self) -> io::Result<bool> {
        let is_csv = |entry: &DirEntry| entry.file_name().as_encoded_bytes().ends_with(b".csv");
        let files = match self.files {
            Some(files) => files,
            None => fs::read_dir(&self.path)?.flatten().filter(is_csv).count(),
        };
        let has_room = files < self.max_files;
        self.files = Some(files + usize::from(has_room));
        Ok(has_room)
    }

    pub(super) fn release(&mut self, claim: &Claim) {
        self.claimed.remove(&claim.name);
    }

    fn find(&self, name: &str, header: &str) -> io::Result<Found> {
        if self.claimed.contains(name) {
            return Ok(Found::Other);
        }
        let path = self.path.join(name);
        match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Found::Nothing),
            // A link could lead out of the folder, and a pipe could block.
            Ok(metadata) if !metadata.is_file() => return Ok(Found::Other),
            other => other?,
        };
        // Where the file system ignores case, this may be the file of a name spelled otherwise.
        if fs::canonicalize(&path)?
            .file_name()
            .is_none_or(|stored| stored != name)
        {
            return Ok(Found::Other);
        }
        let mut start = Vec::new();
        File::open(&path)?
            .take(header.len() as u64 + 1)
            .read_to_end(&mut start)?;
        let same_header = matches!(
            start.strip_prefix(header.as_bytes()),
            Some(b"" | b"\n" | b"\r")
        );
        Ok(if start.is_empty() || same_header {
            Found::Ours
        } else {
            Found::Other
        })
    }

    /// Appends a whole row or nothing. The header comes first whenever the file is empty, so it
    /// may be moved away or truncated at any time.
    pub(super) fn append(&self, claim: &Claim, row: &str) -> io::Result<()> {
        let path = self.path.join(&claim.name);
        let mut file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        let length = file.metadata()?.len();
        let text = match length {
            0 => format!("{}\n{row}\n", claim.header),
            _ if ends_in_newline(&mut file)? => format!("{row}\n"),
            _ => format!("\n{row}\n"),
        };
        without_write_signals(|| file.write_all(text.as_bytes())).inspect_err(|_| {
            // Half a number would read as a smaller one.
            let _ = file.set_len(length);
        })
    }
}

fn ends_in_newline(file: &mut File) -> io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == *b"\n")
}
