//! The calls of an instrumented function.

use super::{OFF, recorder};
use crate::cell::{DistributionAddress, DistributionCell, SumAddress, SumCell, WaitBudget};
use crate::data::{Calls, Distribution, Outcome, Series, Value};
use crate::id::Options;
use crate::registry::{Handle, Reading, Source};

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

recorder!(Function, Function, CallCells, CallCells::new, addresses);

impl Function {
    #[inline(always)]
    pub(crate) fn count(&self, outcome: Outcome) {
        if !OFF && !self.1.outcomes[outcome as usize].try_add(1) {
            self.finish_slowly(0, outcome);
        }
    }

    #[inline(always)]
    pub(crate) fn record(&self, nanos: u64, outcome: Outcome) {
        if !OFF && !self.1.durations.try_record_call(nanos, outcome) {
            self.finish_slowly(nanos, outcome);
        }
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
        if let CallCells::Timed {
            in_flight: Some(in_flight),
            ..
        } = &self.0.source
        {
            in_flight.add_slowly(change as u64);
        }
    }

    #[cold]
    #[inline(never)]
    fn finish_slowly(&self, nanos: u64, outcome: Outcome) {
        self.0.offer(|| {
            let timed = matches!(self.0.source, CallCells::Timed { .. });
            let durations = Distribution::from_values(&mut [nanos]).filter(|_| timed);
            Value::Calls(Calls::new(
                Outcome::ALL.map(|each| (each == outcome).into()),
                durations,
                None,
            ))
        });
        match &self.0.source {
            CallCells::Counted(outcomes) => outcomes[outcome as usize].add_slowly(1),
            CallCells::Timed { durations, .. } => durations.record_call_slowly(nanos, outcome),
        }
    }
}

pub(crate) enum CallCells {
    Counted(Box<[SumCell; 4]>),
    /// The outcome travels with the duration, so that the two always agree.
    Timed {
        durations: DistributionCell,
        in_flight: Option<SumCell>,
    },
}

impl CallCells {
    fn new(options: &Options) -> Self {
        if options.timed || options.metered {
            Self::Timed {
                durations: DistributionCell::new(),
                in_flight: options.metered.then(SumCell::new),
            }
        } else {
            Self::Counted(Box::new(std::array::from_fn(|_| SumCell::new())))
        }
    }

    fn addresses(&self) -> Addresses {
        match self {
            Self::Counted(outcomes) => Addresses {
                outcomes: outcomes.each_ref().map(SumCell::address),
                durations: DistributionAddress::NOWHERE,
                in_flight: SumAddress::NOWHERE,
            },
            Self::Timed {
                durations,
                in_flight,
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
        let (durations, outcomes) = match self {
            Self::Counted(outcomes) => (None, outcomes.each_ref().map(SumCell::drain)),
            Self::Timed { durations, .. } => durations.drain_calls(wait),
        };
        if outcomes == [0; 4] {
            Value::Empty
        } else {
            Value::Calls(Calls::new(outcomes, durations, None))
        }
    }

    fn complete(&self, _: &Reading<'_>, row: &mut Series) {
        let in_flight = self.in_flight();
        row.fill_empty(|| Value::Calls(Calls::new([0; 4], None, in_flight)));
        for value in [&mut row.interval, &mut row.total] {
            if let Value::Calls(calls) = value {
                calls.set_in_flight(in_flight);
            }
        }
    }
}
