//! Hooks against the real servers that `.ci/peers` installs.

#![cfg(feature = "hooks")]

mod alertmanager;
#[cfg(feature = "grpc-hook")]
mod grpc;
