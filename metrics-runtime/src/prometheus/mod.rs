//! The `prometheus` layer.
