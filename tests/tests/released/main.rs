//! What was written against version 0.1.0, or stored by it, keeps working.

#![cfg(feature = "manual")]

mod paths;
mod stored;
