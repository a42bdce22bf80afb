//! The program's own log.

use std::sync::Once;

use log::Level;

use crate::route::Route;

const HIDDEN: &str = "metertree: the logger hides the reports. Enable level info for the target \
    `metertree` (often RUST_LOG=metertree=info), or give the reporter a `path` or \
    `destination: stderr`.";

/// One record a line.
pub(super) fn write(route: Route, lines: &[String]) {
    static NOTICE: Once = Once::new();

    if route.shows(Level::Info) {
        lines.iter().for_each(|line| route.write(Level::Info, line));
    } else if !lines.is_empty() {
        NOTICE.call_once(|| Route::StandardError.write(Level::Warn, HIDDEN));
    }
}
