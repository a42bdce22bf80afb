//! Where a call's trace id comes from, and which calls compete for the slowest.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::sync::OnceCell;

use crate::cell::{Details, Finished, Kept};
use crate::clock::Stopwatch;
use crate::data::TraceId;
use crate::error::Error;
use crate::metric::Function;
use crate::registry::{Problem, Registry};

type Source = dyn Fn() -> Option<TraceId> + Send + Sync;

static SOURCE: OnceCell<Box<Source>> = OnceCell::new();
/// Whether there is a source, or a request has ever had an id. Until then calls look no further.
static IN_USE: AtomicBool = AtomicBool::new(false);

thread_local! {
    static OF_REQUEST: Cell<Option<TraceId>> = const { Cell::new(None) };
    static ASKING: Cell<bool> = const { Cell::new(false) };
}

/// Says how to find the trace that a thread is working on, so that the slowest calls carry its id.
///
/// `source` runs on the thread that ends a call, and only for a call that is among the slowest so
/// far and has no id from a `traceparent` header.
///
/// ```
/// use metertree::data::TraceId;
///
/// # fn current_trace_id() -> [u8; 16] { [7; 16] }
/// metertree::setup::set_trace_id_source(|| TraceId::from_bytes(current_trace_id()))?;
/// # Ok::<(), metertree::Error>(())
/// ```
///
/// # Errors
/// If a source was set before.
pub fn set_trace_id_source(
    source: impl Fn() -> Option<TraceId> + Send + Sync + 'static,
) -> Result<(), Error> {
    let refused = |_| Error::new("a source of trace ids is already set");
    SOURCE.set(Box::new(source)).map_err(refused)?;
    IN_USE.store(true, Relaxed);
    Ok(())
}

/// The id of the request that this thread is working on.
#[inline]
pub(super) fn of_request() -> Option<TraceId> {
    OF_REQUEST.get()
}

/// Sets that, and gives the one before.
#[inline]
pub(super) fn replace_request(id: Option<TraceId>) -> Option<TraceId> {
    if id.is_some() && !IN_USE.load(Relaxed) {
        IN_USE.store(true, Relaxed);
    }
    OF_REQUEST.replace(id)
}

/// Whether calls without kept values may be ranked too.
#[inline(always)]
pub(super) fn is_in_use() -> bool {
    IN_USE.load(Relaxed)
}

/// Records `call`, and ranks it if it has kept values or may have a trace id.
#[inline(always)]
pub(super) fn record(
    function: &Function,
    call: Finished,
    (keys, values): (&'static [&'static str], &[Kept]),
) {
    if !values.is_empty() {
        function.record_ranked(call, || details(keys, values));
    } else if is_in_use() {
        record_traced(function, call);
    } else {
        function.record(call);
    }
}

#[inline(never)]
fn record_traced(function: &Function, call: Finished) {
    if SOURCE.get().is_some() || function.ranks_traced(of_request().is_some()) {
        function.record_ranked(call, || details(&[], &[]));
    } else {
        function.record(call);
    }
}

#[cold]
fn details<'a>(keys: &'static [&'static str], values: &'a [Kept]) -> Details<&'a [Kept]> {
    Details {
        time: Stopwatch::wall(),
        trace_id: of_request().or_else(ask_source),
        keys,
        values,
    }
}

fn ask_source() -> Option<TraceId> {
    // The source may itself call a measured function.
    let source = SOURCE.get().filter(|_| !ASKING.replace(true))?;
    let id = catch_unwind(AssertUnwindSafe(source));
    ASKING.set(false);
    id.unwrap_or_else(|_| {
        Registry::global().problem(Problem::CALLBACK_PANIC, "trace ids", || {
            "the source of trace ids panicked".into()
        });
        None
    })
}
