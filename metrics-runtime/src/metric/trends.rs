//! Queries on the metrics that keep windows or rates only when asked to.

use super::{Counter, Histogram, Meter, Recorder, SignedCounter, Timer};
use crate::data::{Rates, Span, Window};

macro_rules! optional_windows {
    ($($metric:ty),+) => {$(
        impl $metric {
            /// The last minute, hour or day, if it was created with
            /// [`windows`](crate::Spec::windows). This is a read, not for hot paths.
            pub fn window(&self, span: Span) -> Option<Window> {
                self.handle().trends()?.window(span)
            }
        }
    )+};
}

macro_rules! optional_rates {
    ($($metric:ty),+) => {$(
        impl $metric {
            /// The rates of its events, if it was created with a [`span`](crate::Spec::span).
            /// This is a read, not for hot paths.
            pub fn rates(&self) -> Option<Rates> {
                self.handle().trends()?.rates
            }
        }
    )+};
}

optional_windows!(Counter, SignedCounter, Meter, Histogram, Timer);
optional_rates!(Counter, Histogram, Timer);
