//! An HTTP client.
