//! `skywalking-alarm-window.json`
