//! Thread-locals on the fast paths.

use std::thread::LocalKey;

/// Like [`LocalKey::with`], for a value without a destructor. That method is not marked for inlining,
/// so whether it costs a call depends on how a user's crate is split into codegen units.
#[inline(always)]
pub(crate) fn with_local<T, R>(key: &'static LocalKey<T>, access: impl FnOnce(&T) -> R) -> R {
    key.try_with(access).expect("it is never destroyed")
}
