//! The YAML tree, and the keys of a configuration.

#![no_main]

use metertree_fuzz::{assert_is_one_line, registry};

libfuzzer_sys::fuzz_target!(init: drop(registry()), |text: &str| {
    // A check reads the files that such keys name.
    if text.to_ascii_lowercase().contains("file") {
        return;
    }
    if let Err(error) = metertree::builder().yaml(text).check() {
        assert_is_one_line(&error);
    }
});
