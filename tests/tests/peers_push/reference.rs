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

#[test]
#[ignore = "needs .ci/peers"]
fn opentelemetrys_classes_read_every_field_of_a_delta() {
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
    let body = body_of(|port| to_url("otlp", port, "").set("temporality", "delta"));
    let scope: Value = serde_json::from_str(&python(script, &body)).unwrap();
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
