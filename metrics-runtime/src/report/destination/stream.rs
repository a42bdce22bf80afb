//! A pipe, terminal or device, written from a thread of its own.
//!
//! Opening or writing a pipe blocks for as long as nobody reads it. Here that holds up only the
//! writing thread, and the reporter is told.

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crate::os::without_write_signals;

/// How long one call waits for the other end.
const PATIENCE: Duration = Duration::from_secs(1);

/// What the thread could not write, and why.
type Unwritten = (Vec<u8>, io::Error);

pub(super) struct Stream {
    jobs: Sender<Vec<u8>>,
    results: Receiver<Result<(), Unwritten>>,
    /// Whether the writing thread has a report in hand. It never has more than one.
    busy: bool,
    unwritten: Vec<u8>,
}

impl Stream {
    /// `open` runs before the first write, and again after each failure.
    pub(super) fn spawn<W: Write>(
        open: impl Fn() -> io::Result<W> + Send + 'static,
    ) -> io::Result<Self> {
        let (jobs, inbox) = mpsc::channel::<Vec<u8>>();
        let (outbox, results) = mpsc::channel();
        thread::Builder::new()
            .name("metertree-pipe".into())
            .spawn(move || {
                let mut writer = None;
                for lines in inbox {
                    let result = without_write_signals(|| write_lines(&mut writer, &open, lines));
                    if outbox.send(result).is_err() {
                        return;
                    }
                }
            })?;
        Ok(Self {
            jobs,
            results,
            busy: false,
            unwritten: Vec::new(),
        })
    }

    pub(super) fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        self.unwritten.extend_from_slice(lines);
        self.catch_up()
    }

    /// Writes the lines that an earlier, failed write left pending.
    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        self.finish_job()?;
        if !self.unwritten.is_empty() {
            let lines = std::mem::take(&mut self.unwritten);
            self.jobs.send(lines).map_err(|_| thread_ended())?;
            self.busy = true;
        }
        self.finish_job()
    }

    fn finish_job(&mut self) -> io::Result<()> {
        if !self.busy {
            return Ok(());
        }
        let result = self
            .results
            .recv_timeout(PATIENCE)
            .map_err(|error| match error {
                RecvTimeoutError::Timeout => {
                    io::Error::new(ErrorKind::TimedOut, "nobody is reading it")
                }
                RecvTimeoutError::Disconnected => thread_ended(),
            })?;
        self.busy = false;
        result.map_err(|(rest, error)| {
            self.unwritten.splice(..0, rest);
            error
        })
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("busy", &self.busy)
            .finish_non_exhaustive()
    }
}

fn thread_ended() -> io::Error {
    io::Error::other("the thread that writes it has ended")
}

/// One write a line, so that others who share the stream cannot cut into a line.
fn write_lines<W: Write>(
    writer: &mut Option<W>,
    open: impl Fn() -> io::Result<W>,
    mut lines: Vec<u8>,
) -> Result<(), Unwritten> {
    let mut written = 0;
    let result = writer.take().map_or_else(open, Ok).and_then(|mut opened| {
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            opened.write_all(line)?;
            written += line.len();
        }
        *writer = Some(opened);
        Ok(())
    });
    result.map_err(|error| (lines.split_off(written), error))
}
