//! The `oal` layer.

#[doc(hidden)]
pub mod generated;
