//! Finds the program's log: a `log` logger, a `tracing` subscriber, or else standard error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use log::Level;

use crate::os::without_write_signals;
use crate::sync::fork::ForkGuard;

pub(crate) const TARGET: &str = "metertree";

/// Look it up for each use: a logger may be installed, or its filter changed, at any time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    Log,
    #[cfg(feature = "tracing")]
    Tracing,
    StandardError,
}

/// `tracing` wants its level as a constant.
#[cfg(feature = "tracing")]
macro_rules! at_level {
    ($level:expr, $macro:ident $(, $argument:expr)*) => {
        match $level {
            Level::Error => tracing::$macro!(target: TARGET, tracing::Level::ERROR $(, $argument)*),
            Level::Warn => tracing::$macro!(target: TARGET, tracing::Level::WARN $(, $argument)*),
            _ => tracing::$macro!(target: TARGET, tracing::Level::INFO $(, $argument)*),
        }
    };
}

impl Route {
    pub(crate) fn current() -> Self {
        // `log` does not say whether a logger is installed. Its placeholder has no size, and
        // leaves the level off; a real logger that is switched off has at least a filter.
        if log::max_level() != log::LevelFilter::Off || size_of_val(log::logger()) > 0 {
            return Self::Log;
        }
        #[cfg(feature = "tracing")]
        if Self::has_subscriber() {
            return Self::Tracing;
        }
        Self::StandardError
    }

    #[cfg(feature = "tracing")]
    pub(crate) fn has_subscriber() -> bool {
        tracing::dispatcher::get_default(|it| !it.is::<tracing::subscriber::NoSubscriber>())
    }

    /// Whether a line at this level gets past the filter.
    pub(crate) fn shows(self, level: Level) -> bool {
        match self {
            Self::Log => log::log_enabled!(target: TARGET, level),
            #[cfg(feature = "tracing")]
            Self::Tracing => at_level!(level, event_enabled),
            Self::StandardError => true,
        }
    }

    /// The first warning that the filter hides goes to standard error, with a notice.
    pub(crate) fn write(self, level: Level, line: &str) {
        static HAS_NOTIFIED: AtomicBool = AtomicBool::new(false);

        // A child would inherit the lock of the logger or of standard error.
        let _fork = ForkGuard::enter();
        if level <= Level::Warn && !self.shows(level) && !HAS_NOTIFIED.swap(true, Relaxed) {
            let first = line.strip_prefix("metertree: ").unwrap_or(line);
            let notice = format!(
                "metertree: the logger hides warnings. Enable level warn for the target \
                 `metertree` (often RUST_LOG=metertree=warn). The first was: {first}"
            );
            return Self::StandardError.write(level, &notice);
        }
        without_write_signals(|| self.emit(level, line));
    }

    fn emit(self, level: Level, line: &str) {
        match self {
            Self::Log => log::log!(target: TARGET, level, "{line}"),
            #[cfg(feature = "tracing")]
            Self::Tracing => at_level!(level, event, "{}", line),
            // One write, so that other threads cannot cut in. A failure has nowhere to go.
            Self::StandardError => _ = io::stderr().write_all(format!("{line}\n").as_bytes()),
        }
    }
}
