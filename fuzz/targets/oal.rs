//! The text of `oal!`. A procedural macro cannot be linked, so its modules are compiled in.

#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../metrics-macros/src"]
mod macros {
    pub(crate) mod case;
    pub(crate) mod entries;
    pub(crate) mod errors;
    pub(crate) mod fragments;
    pub(crate) mod names;
    pub(crate) mod oal;
}
use macros::*;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // `syn` recurses once for each bracket and prefix, as the compiler does.
    if text
        .matches(['(', '[', '{', '<', '&', '-', '!', '*', '|'])
        .count()
        > 200
    {
        return;
    }
    if let Ok(tokens) = text.parse() {
        oal::expand_rules(tokens);
    }
});
