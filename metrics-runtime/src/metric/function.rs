//! The calls of an instrumented function.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{OFF, recorder};
use crate::cell::tree::SeriesKey;
use crate::cell::{
    Details, DistributionAddress, DistributionCell, Finished, Kept, SumAddress, SumCell, WaitBudget,
};
use crate::data::{Calls, Outcome, Series, Value};
use crate::id::Options;
use crate::registry::{Handle, Reading, Source};
use crate::sync::is_reentrant;

/// What the attributes record through. Its spec's `timed` and `metered` options say what it holds:
/// `count` is for one that is neither, `record` for the others, `enter` and `leave` for a metered
/// one.
#[doc(hidden)]
#[derive(Clone)]
pub struct Function(Handle<CallCells>, Addresses);

#[derive(Clone, Copy)]
struct Addresses {
    outcomes: [SumAddress; 4],
    durations: DistributionAddress,
    in_flight: SumAddress,
}

impl Addresses {
    const NOWHERE: Self = Self {
        outcomes: [SumAddress::NOWHERE; 4],
        durations: DistributionAddress::NOWHERE,
        in_flight: SumAddress::NOWHERE,
    };
}

recorder!(Function, Function, CallCells, CallCells::new, addresses or Addresses::NOWHERE);

impl Function {
    #[inline(always)]
    pub(crate) fn count(&self, outcome: Outcome) {
        if !OFF && !self.1.outcomes[outcome as usize].try_add(1) {
            self.count_slowly(outcome);
        }
    }

    /// Does what `record` does in the common case, and returns whether it is that.
    #[inline(always)]
    pub(crate) fn try_record(&self, call: Finished) -> bool {
        OFF || self.1.durations.try_record_simple_call(call)
    }

    #[inline]
    pub(crate) fn record(&self, call: Finished) {
        if !OFF && !self.1.durations.try_record_call(call) {
            self.record_slowly(call);
        }
    }

    /// Like `record`, and if the call is among the slowest also keeps what `details` gives.
    #[inline(always)]
    pub(crate) fn record_ranked<'a>(
        &self,
        call: Finished,
        details: impl FnOnce() -> Details<&'a [Kept]>,
    ) {
        if is_reentrant() {
            self.record_slowly(call);
        } else if !OFF && !self.1.durations.try_record_unless_slow(call) {
            self.record_slow_call(call, details());
        }
    }

    /// Whether calls without kept values are ranked: from the first that `has_trace_id` on.
    #[inline]
    pub(crate) fn ranks_traced(&self, has_trace_id: bool) -> bool {
        let Some(CallCells::Timed { is_traced, .. }) = self.0.source() else {
            return false;
        };
        if has_trace_id && !is_traced.load(Relaxed) {
            is_traced.store(true, Relaxed);
        }
        is_traced.load(Relaxed)
    }

    /// Shows a suspended call to the tests that capture this thread.
    #[cfg(feature = "testing")]
    pub(crate) fn offer_running(&self, ticket: Option<&'static crate::cell::tree::Ticket>) {
        ticket.inspect(|ticket| {
            crate::registry::capture::offer_suspended(|| self.0.series()?.id(), ticket)
        });
    }

    /// By which the call tree shows its calls in progress.
    #[inline(always)]
    pub(crate) fn key(&self) -> SeriesKey {
        self.1.durations.series_key()
    }

    #[inline(always)]
    pub(crate) fn enter(&self) {
        self.add_in_flight(1);
    }

    /// May be called on another thread than `enter` was.
    #[inline(always)]
    pub(crate) fn leave(&self) {
        self.add_in_flight(-1);
    }

    #[inline(always)]
    fn add_in_flight(&self, change: i64) {
        if !OFF && !self.1.in_flight.try_add(change as u64) {
            self.add_in_flight_slowly(change);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_in_flight_slowly(&self, change: i64) {
        if let Some(CallCells::Timed {
            in_flight: Some(in_flight),
            ..
        }) = self.0.source()
        {
            in_flight.add_slowly(change as u64);
        }
    }

    #[cold]
    #[inline(never)]
    fn count_slowly(&self, outcome: Outcome) {
        let outcomes = Outcome::ALL.map(|each| (each == outcome).into());
        self.0
            .offer(|| Value::Calls(Calls::new(outcomes, None, None)));
        if let Some(CallCells::Counted(outcomes)) = self.0.source() {
            outcomes[outcome as usize].add_slowly(1);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_slowly(&self, call: Finished) {
        self.0
            .offer(|| call.to_calls(None).map_or(Value::Empty, Value::Calls));
        if let Some(CallCells::Timed { durations, .. }) = self.0.source() {
            durations.record_call_slowly(call);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_slow_call(&self, call: Finished, details: Details<&[Kept]>) {
        self.0.offer(|| {
            call.to_calls(Some(details))
                .map_or(Value::Empty, Value::Calls)
        });
        if let Some(CallCells::Timed { durations, .. }) = self.0.source() {
            durations.record_slow_call(call, details);
        }
    }
}

pub(crate) enum CallCells {
    Counted(Box<[SumCell; 4]>),
    /// The outcome travels with the duration, so that the two always agree.
    Timed {
        durations: DistributionCell,
        in_flight: Option<SumCell>,
        is_traced: AtomicBool,
    },
}

impl CallCells {
    fn new(options: &Options) -> Self {
        if options.timed || options.metered {
            Self::Timed {
                durations: DistributionCell::new(),
                in_flight: options.metered.then(SumCell::new),
                is_traced: AtomicBool::new(false),
            }
        } else {
            Self::Counted(Box::new(std::array::from_fn(|_| SumCell::new())))
        }
    }

    fn addresses(&self) -> Addresses {
        match self {
            Self::Counted(outcomes) => Addresses {
                outcomes: outcomes.each_ref().map(SumCell::address),
                ..Addresses::NOWHERE
            },
            Self::Timed {
                durations,
                in_flight,
                ..
            } => Addresses {
                outcomes: [SumAddress::NOWHERE; 4],
                durations: durations.address(),
                in_flight: in_flight
                    .as_ref()
                    .map_or(SumAddress::NOWHERE, SumCell::address),
            },
        }
    }

    fn in_flight(&self) -> Option<u64> {
        let Self::Timed {
            in_flight: Some(cell),
            ..
        } = self
        else {
            return None;
        };
        // A future can enter on one thread and leave on another while their words are being added
        // up. The median discards a pass that was descheduled half-way.
        let mut passes = [(); 3].map(|()| cell.total() as i64);
        passes.sort_unstable();
        Some(passes[1].max(0) as u64)
    }
}

impl Source for CallCells {
    fn drain(&self, wait: &mut WaitBudget) -> Value {
        let calls = match self {
            Self::Counted(outcomes) => Some(outcomes.each_ref().map(SumCell::drain))
                .filter(|outcomes| *outcomes != [0; 4])
                .map(|outcomes| Calls::new(outcomes, None, None)),
            Self::Timed { durations, .. } => durations.drain_calls(wait),
        };
        calls.map_or(Value::Empty, Value::Calls)
    }

    fn shrink(&self) {
        if let Self::Timed { durations, .. } = self {
            durations.shrink();
        }
    }

    fn reset(&self) {
        if let Self::Timed { in_flight, .. } = self {
            in_flight.iter().for_each(SumCell::clear);
        }
    }

    fn complete(&self, reading: &Reading<'_>, row: &mut Series) {
        let in_flight = self.in_flight();
        // A series is not removed while it has a call in progress.
        let oldest = match self {
            Self::Timed { durations, .. } if !reading.last => {
                reading.running().oldest(durations.address().series_key())
            }
            _ => None,
        };
        row.fill_empty(|| Value::Calls(Calls::new([0; 4], None, in_flight)));
        for value in [&mut row.interval, &mut row.total] {
            if let Value::Calls(calls) = value {
                calls.set_in_flight(in_flight);
                calls.set_oldest(oldest.clone());
            }
        }
    }
}
