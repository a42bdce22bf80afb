//! The `window` layer.
