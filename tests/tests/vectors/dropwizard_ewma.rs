//! `dropwizard-ewma.json`
