//! The `settings` layer.
