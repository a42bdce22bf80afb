//! `skywalking-alarm-mqe.json`
