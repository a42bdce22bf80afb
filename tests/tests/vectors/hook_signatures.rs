//! `hook-signatures.json`
