//! `dropwizard-reporters.json`
