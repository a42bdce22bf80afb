//! The `alarm` layer.
