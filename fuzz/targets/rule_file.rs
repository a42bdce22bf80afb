//! Files of alarm rules.

#![no_main]

use metertree::alarm::Alarms;
use metertree_fuzz::{assert_is_one_line, registry};

libfuzzer_sys::fuzz_target!(init: drop(registry()), |text: &str| {
    if let Err(error) = Alarms::new().yaml(text).check() {
        assert_is_one_line(&error);
    }
});
