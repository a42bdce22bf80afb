//! Where lines of text go: the program's log, standard error, a file or a pipe.

mod file;
mod logger;
mod path;
mod stream;

use std::fs::OpenOptions;
use std::io;
use std::path::{Path, PathBuf};

use self::file::{RotatingFile, Rotation};
use self::path::Target;
use self::stream::Stream;
use super::{Context, Settings};
use crate::error::Error;
use crate::os::without_write_signals;
use crate::route::Route;

const DEFAULT_ROTATION: Rotation = Rotation {
    size: 100 << 20,
    keep: 5,
    lacks_unit: false,
};
const MAX_KEPT_FILES: u32 = 1000;
/// Fewer bytes than this hold only a report or two.
const LEAST_LIKELY_SIZE: u64 = 10_000;

/// Takes reports, each a list of lines.
///
/// What a file or pipe refuses is kept, and `ready` fails until it is written. Nothing is read
/// meanwhile, so at most one report waits here, and no event is lost.
#[derive(Debug)]
pub(crate) struct Destination(Kind);

#[derive(Debug)]
enum Kind {
    Logger,
    StandardError,
    Unopened(PathBuf, Rotation),
    File(PathBuf, RotatingFile),
    Stream(PathBuf, Stream),
}

impl Destination {
    /// Reads `destination`, `path`, `rotate.size` and `rotate.keep`, and opens nothing.
    pub(crate) fn from_settings(settings: &Settings) -> Result<Self, Error> {
        let standard_error = settings.choice("destination", &[("log", false), ("stderr", true)])?;
        let path = settings.parse::<PathBuf>("path")?;
        let rotation = rotation(settings, path.is_some())?;
        Ok(Self(match (path, standard_error) {
            (Some(_), Some(_)) => {
                return Err(settings.invalid("destination", "give either this or `path`"));
            }
            (Some(path), None) if path.as_os_str().is_empty() => {
                return Err(settings.invalid("path", "it is empty"));
            }
            (Some(path), None) => Kind::Unopened(path, rotation),
            (None, Some(true)) => Kind::StandardError,
            (None, _) => Kind::Logger,
        }))
    }

    pub(crate) fn open(&mut self, context: &Context) -> Result<(), Error> {
        if let Kind::Unopened(path, rotation) = &self.0 {
            self.0 = open_path(path, *rotation, context).map_err(cannot_write(path))?;
        }
        Ok(())
    }

    /// Whether a logger takes the lines, and so puts the time on each.
    pub(crate) fn is_logger(&self) -> bool {
        matches!(self.0, Kind::Logger) && Route::current() != Route::StandardError
    }

    pub(crate) fn ready(&mut self) -> Result<(), Error> {
        self.write(&[])
    }

    /// The lines have no line breaks, not even at their ends.
    pub(crate) fn write(&mut self, lines: &[String]) -> Result<(), Error> {
        match &mut self.0 {
            Kind::Logger => logger::write(Route::current(), lines),
            Kind::StandardError => logger::write(Route::StandardError, lines),
            Kind::File(path, file) => file.write(&joined(lines)).map_err(cannot_write(path))?,
            Kind::Stream(path, stream) => {
                stream.write(&joined(lines)).map_err(cannot_write(path))?
            }
            Kind::Unopened(path, _) => return Err(Error::new(format!("{path:?} is not open"))),
        }
        Ok(())
    }

    pub(crate) fn close(&mut self) -> Result<(), Error> {
        if let Kind::Logger = self.0 {
            // The program is about to end, and a buffering logger may not get another chance.
            without_write_signals(|| log::logger().flush());
        }
        self.ready()
    }
}

fn rotation(settings: &Settings, has_path: bool) -> Result<Rotation, Error> {
    let size = settings.bytes("rotate.size")?;
    let keep = settings.parse::<u32>("rotate.keep")?;
    if !has_path && (size.is_some() || keep.is_some()) {
        let key = if size.is_some() {
            "rotate.size"
        } else {
            "rotate.keep"
        };
        return Err(settings.invalid(key, "only a file is rotated, and there is no `path`"));
    }
    if keep.is_some_and(|keep| keep > MAX_KEPT_FILES) {
        return Err(settings.invalid("rotate.keep", format!("the most is {MAX_KEPT_FILES}")));
    }
    let is_bare = matches!(
        settings.parse::<u64>("rotate.size"),
        Ok(Some(1..LEAST_LIKELY_SIZE))
    );
    Ok(Rotation {
        lacks_unit: is_bare,
        size: if size == Some(0) {
            u64::MAX
        } else {
            size.unwrap_or(DEFAULT_ROTATION.size)
        },
        keep: keep.unwrap_or(DEFAULT_ROTATION.keep),
    })
}

fn open_path(path: &Path, rotation: Rotation, context: &Context) -> io::Result<Kind> {
    let stream = match path::resolve(path)? {
        Target::Regular(file) => {
            return Ok(Kind::File(
                path.to_owned(),
                RotatingFile::create(file, rotation, context)?,
            ));
        }
        Target::StandardOutput => Stream::spawn(|| Ok(io::stdout())),
        Target::StandardError => Stream::spawn(|| Ok(io::stderr())),
        Target::Special(file) => Stream::spawn(move || OpenOptions::new().append(true).open(&file)),
    };
    Ok(Kind::Stream(path.to_owned(), stream?))
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(format!("cannot write to {path:?}: {error}"))
}

fn joined(lines: &[String]) -> Vec<u8> {
    lines
        .iter()
        .flat_map(|line| [line.as_str(), "\n"])
        .collect::<String>()
        .into_bytes()
}
