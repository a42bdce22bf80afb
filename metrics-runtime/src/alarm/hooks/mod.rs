//! Delivers alarms and recoveries to callbacks and outside services.
