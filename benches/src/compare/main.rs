//! metertree beside its peers, in one interleaved run. Arguments pick cases by part of their title.
//!
//! Every peer is used in its fastest ordinary way: handles resolved beforehand, bound instruments,
//! borrowed keys. All are built with Cargo's default release profile.

mod functions;
mod handles;
mod harness;
mod rendering;
mod requests;
mod tree;

use std::sync::Arc;

use opentelemetry::metrics::MeterProvider;
use opentelemetry_sdk::metrics::{ManualReader, SdkMeterProvider};

fn main() {
    // SAFETY: no other thread exists yet. Without this, hotpath opens a port.
    unsafe { std::env::set_var("HOTPATH_METRICS_SERVER_OFF", "1") };
    let recorder = Arc::new(metrics_exporter_prometheus::PrometheusBuilder::new().build_recorder());
    let upkeep = recorder.handle();
    metrics::set_global_recorder(recorder).expect("no other recorder");
    let provider = SdkMeterProvider::builder()
        .with_reader(ManualReader::builder().build())
        .build();
    let otel = provider.meter("benches");

    harness::print_header();
    functions::timed(&otel);
    // That recorder keeps every sample until this is called.
    upkeep.run_upkeep();
    functions::metered();
    handles::counters(&otel);
    handles::statics();
    handles::histogram(&otel);
    upkeep.run_upkeep();
    handles::many_histograms();
    handles::families(&otel);
    handles::labelled_calls();
    functions::dispatch();
    requests::through_axum();
    rendering::prometheus();
}
