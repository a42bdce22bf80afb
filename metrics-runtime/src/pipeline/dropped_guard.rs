//! Warns about `let _ = start()`, which ends reporting at once.
//!
//! A program that merely has little to do drops its guard as quickly. So the warning waits for an
//! event that nobody will report.

use std::sync::Arc;
use std::time::Duration;

use super::run::Run;
use super::worker::{Stop, Worker};
use super::{exit, succession};
use crate::Registry;
use crate::sync::Lock;

/// A guard that lived longer was kept on purpose.
pub(super) const AT_ONCE: Duration = Duration::from_millis(20);

const WARNING: &str = "nothing is being reported, because the value that `start()` returned was \
    dropped at once, as `let _ = ...` does. Write `metertree::start()?.until_exit();`";

/// One for the process is enough to make the point.
static WATCH: Lock<Option<Arc<Run>>> = Lock::new(None);

pub(super) fn watch_for_events(ended: &Run) {
    let registry = &ended.registry;
    if ended.reporters.is_empty() || succession::is_reported(registry) {
        return;
    }
    let before = registry.activity();
    let warn = move |registry: &Registry| {
        let is_losing_events = registry.activity() != before;
        if is_losing_events {
            registry.warn(WARNING.to_owned());
            registry.log_problems();
        }
        is_losing_events
    };
    let mut watch = Run::new(registry.clone(), ended.timeout);
    (watch.helpers).extend(Worker::until(warn, "guard", registry.clone()));
    let watch = Arc::new(watch);
    // So that a job which ends before the first look is told too.
    exit::enlist(&watch);
    let earlier = WATCH.lock().replace(watch);
    cancel(earlier);
}

/// A new start reports the events after all.
pub(super) fn stop_watching(registry: &Registry) {
    let watch = WATCH.lock().take_if(|watch| watch.registry.is(registry));
    cancel(watch);
}

fn cancel(watch: Option<Arc<Run>>) {
    if let Some(watch) = watch.filter(|watch| !watch.is_inherited()) {
        (watch.helpers.iter()).for_each(|worker| worker.request_stop(Stop::Silently));
        exit::withdraw(&watch);
    }
}
