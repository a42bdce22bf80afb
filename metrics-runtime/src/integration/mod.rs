//! The `integration` layer.
