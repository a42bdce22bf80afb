//! Has the vendors' own Python libraries judge what is sent.

use metertree::{ReporterConfig, Spec};
use metertree_tests::exporting::mock::{Http, Udp};
use metertree_tests::exporting::{AWKWARD, Program, to_port, to_url};
use metertree_tests::peers;
use serde_json::{Value, json};

fn python(script: &str, input: &[u8]) -> String {
    peers::stdout_of(peers::program("python").args(["-c", script]), input)
}

fn body_of(config: impl Fn(u16) -> ReporterConfig) -> Vec<u8> {
    let server = Http::start();
    let mut program = Program::new(config(server.port));
    program.record_awkward();
    program.report().unwrap();
    server.requests().remove(0).body
}

#[test]
#[ignore = "needs .ci/peers"]
fn dogstatsd_lines_are_those_of_datadogs_client() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()).set("format", "dogstatsd"));
    let spec = Spec::new("a.puts").constant_label("a", "1");
    program
        .root
        .counter(spec.constant_label("topic", AWKWARD))
        .add(5);
    program.root.gauge_fn("below", || -3.5);
    program.report().unwrap();
    let ours = server.lines();

    let script = r#"
import datadog, json, sys
port, topic = json.load(sys.stdin)
client = datadog.DogStatsd(
    host="127.0.0.1", port=port, disable_telemetry=True, origin_detection_enabled=False)
client.increment("a.puts", 5, tags=["a:1", "topic:" + topic])
client.gauge("below", -3.5)
client.flush()
"#;
    python(
        script,
        json!([server.port(), AWKWARD]).to_string().as_bytes(),
    );
    assert_eq!((ours.len(), ours), (2, server.lines()));
}

#[test]
#[ignore = "needs .ci/peers"]
fn datadogs_api_client_accepts_the_payload() {
    let script = r#"
import json, sys
from datadog_api_client import Configuration
from datadog_api_client.model_utils import data_to_dict, validate_and_convert_types
from datadog_api_client.v2.model.metric_payload import MetricPayload
text = sys.stdin.read()
payload = validate_and_convert_types(
    json.loads(text), (MetricPayload,), ["body"], True, True, configuration=Configuration())
assert not payload._unparsed and data_to_dict(payload) == json.loads(text)
print(len(payload.series))
"#;
    let body = body_of(|port| to_url("datadog", port, "").set("apikey", "unused"));
    assert_eq!(python(script, &body), "17\n");
}

/// The request's scope in JSON. It must have no field that the classes do not know.
fn decoded(body: &[u8]) -> Value {
    let script = r#"
import sys
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
request = ExportMetricsServiceRequest.FromString(sys.stdin.buffer.read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size
print(MessageToJson(request.resource_metrics[0].scope_metrics[0]))
"#;
    serde_json::from_str(&python(script, body)).unwrap()
}

#[test]
#[ignore = "needs .ci/peers"]
fn opentelemetrys_classes_read_both_histograms_with_their_exemplars() {
    #[metertree::timed(name = "otel.ship", keep(order))]
    fn ship(order: u32) {}

    metertree::setup::set_trace_id_source(|| metertree::data::TraceId::from_bytes([255; 16]))
        .unwrap();
    for (kind, field) in [
        ("explicit", "histogram"),
        ("exponential", "exponentialHistogram"),
    ] {
        let server = Http::start();
        let config = to_url("otlp", server.port, "").set("histograms", kind);
        let config = config
            .set("buckets.durations", "1 min")
            .include("otel:ship");
        let mut pipeline = metertree::builder().reporter(config).manual().unwrap();
        ship(7);
        pipeline.flush().unwrap();
        let scope = decoded(&server.requests().remove(0).body);
        let mut metrics = scope["metrics"].as_array().unwrap().iter();
        let duration = metrics.find(|one| one["name"] == "function.duration");
        let point = &duration.unwrap()[field]["dataPoints"][0];
        let exemplar = &point["exemplars"][0];
        assert_eq!(exemplar["traceId"], "/////////////////////w==");
        assert_eq!(exemplar["filteredAttributes"][0]["key"], "order");
        assert_eq!(exemplar["asDouble"], point["max"]);
        if kind == "explicit" {
            assert_eq!(point["explicitBounds"], json!([60.0]));
            assert_eq!(point["bucketCounts"], json!([point["count"], "0"]));
        }
    }
}

#[test]
#[ignore = "needs .ci/peers"]
fn opentelemetrys_classes_read_every_field_of_a_delta() {
    let scope = decoded(&body_of(|port| {
        to_url("otlp", port, "").set("temporality", "delta")
    }));
    let metrics = scope["metrics"].as_array().unwrap();
    let metric = |name| metrics.iter().find(|one| one["name"] == name).unwrap();

    let sum = &metric("日本")["sum"];
    assert_eq!(
        sum["aggregationTemporality"],
        "AGGREGATION_TEMPORALITY_DELTA"
    );
    assert_eq!(
        [&sum["isMonotonic"], &sum["dataPoints"][0]["asInt"]],
        [&json!(true), &json!("11")]
    );
    assert_eq!(metric("tiny")["gauge"]["dataPoints"][0]["asDouble"], 1e-7);

    assert_eq!(metric("db.load")["unit"], "s");
    let point = &metric("db.load")["exponentialHistogram"]["dataPoints"][0];
    assert_eq!(
        ["sum", "min", "max", "scale"].map(|key| point[key].as_f64().unwrap()),
        [0.009, 0.001, 0.006, 5.0]
    );
    // 1 ms lies between 2^(-319/32) and 2^(-318/32) seconds.
    assert_eq!(point["positive"]["offset"], -319);
}
