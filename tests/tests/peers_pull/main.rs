//! The Prometheus and admin servers, read by real clients. Run through `.ci/peers`.

#![cfg(all(feature = "prometheus", feature = "admin"))]

mod clients;
#[path = "../pull/fixtures.rs"]
mod fixtures;
mod fleet;
mod prometheus;
