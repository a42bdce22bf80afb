//! `skywalking-functions.json`
