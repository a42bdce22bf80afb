//! The `admin` layer.
