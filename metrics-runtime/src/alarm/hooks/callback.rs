//! The application's own function as a destination.

use std::sync::Arc;

use super::destination::{DELIVERED, Destination, Notice, Outcome, Policy};
use super::{Hook, Subscription};
use crate::Moment;
use crate::alarm::Alarm;

pub(in crate::alarm) type Callback = Arc<dyn Fn(&Alarm) + Send + Sync>;

struct CallbackDestination {
    name: String,
    callback: Callback,
}

pub(super) fn hook(index: usize, callback: Callback) -> Hook {
    let name = format!("callback {}", index + 1);
    Hook {
        name: name.clone(),
        subscription: Subscription::Everything,
        destinations: vec![Arc::new(CallbackDestination { name, callback })],
    }
}

impl Destination for CallbackDestination {
    fn address(&self) -> String {
        self.name.clone()
    }

    fn policy(&self) -> Policy {
        Policy::ONE_BY_ONE
    }

    fn deliver(&self, notices: &[Notice], _: Moment) -> Outcome {
        (self.callback)(&notices[0]);
        DELIVERED
    }
}
