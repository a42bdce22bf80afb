//! The `pipeline` layer.
