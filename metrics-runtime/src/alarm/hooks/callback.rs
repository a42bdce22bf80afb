//! The application's own function as a destination.

use std::sync::Arc;

use super::destination::{DELIVERED, Destination, Notice, Outcome, Terms};
use super::{Hears, Hook};
use crate::Moment;
use crate::alarm::Alarm;

pub(in crate::alarm) type Callback = Arc<dyn Fn(&Alarm) + Send + Sync>;

struct Called {
    name: String,
    callback: Callback,
}

pub(super) fn hook(index: usize, callback: Callback) -> Hook {
    let name = format!("callback {}", index + 1);
    Hook {
        name: name.clone(),
        hears: Hears::Everything,
        destinations: vec![Arc::new(Called { name, callback })],
    }
}

impl Destination for Called {
    fn address(&self) -> String {
        self.name.clone()
    }

    fn terms(&self) -> Terms {
        Terms::ONE_BY_ONE
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        (self.callback)(&notices[0]);
        DELIVERED
    }
}
