//! The Prometheus and admin servers, read by real clients. Run through `.ci/peers`.

#![cfg(all(feature = "prometheus", feature = "admin"))]

#[allow(dead_code, reason = "the plain tests use more of it")]
#[path = "../pull/fixtures.rs"]
mod fixtures;
mod fleet;
mod jolokia;
#[cfg(all(feature = "tower", feature = "process", feature = "testing"))]
mod monitoring;
mod native;
mod page;
mod prometheus;
