//! The `instrument` layer.
