//! The Prometheus and admin servers, as clients on loopback see them.

#![cfg(all(feature = "prometheus", feature = "admin"))]

mod access;
mod api;
mod buckets;
mod call_tree;
mod details;
mod exposition;
mod fixtures;
mod http;
mod jolokia;
mod server;
mod totals;
