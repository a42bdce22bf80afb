use std::collections::BTreeMap;

use metertree_tests::exporting::{Program, to_port};
use metertree_tests::peers::{self, Peer, free_port};

use crate::{check_the_rest, read_back};

/// Prints the latest value of each file. Tagged series lie in folders named by a hash.
const READ: &str = r#"
import json, pathlib, time, whisper
latest = {}
for file in pathlib.Path("data").rglob("*.wsp"):
    parts = file.with_suffix("").parts[1:]
    name = parts[-1].replace("_DOT_", ".") if parts[0] == "_tagged" else ".".join(parts)
    try:
        values = whisper.fetch(str(file), time.time() - 3000)[1]
    except whisper.CorruptWhisperFile:  # still being created
        continue
    latest.update((name, value) for value in values if value is not None)
print(json.dumps(latest))
"#;

fn start(port: u16) -> Peer {
    let config = format!(
        "[cache]
STORAGE_DIR = .
LOCAL_DATA_DIR = data
CONF_DIR = .
LOG_DIR = .
PID_DIR = .
USER =
LINE_RECEIVER_INTERFACE = 127.0.0.1
LINE_RECEIVER_PORT = {port}
ENABLE_UDP_LISTENER = True
UDP_RECEIVER_INTERFACE = 127.0.0.1
UDP_RECEIVER_PORT = {port}
PICKLE_RECEIVER_PORT = 0
CACHE_QUERY_INTERFACE = 127.0.0.1
CACHE_QUERY_PORT = {}
ENABLE_TAGS = False
TAG_HASH_FILENAMES = False
CARBON_METRIC_INTERVAL = 0
MAX_CREATES_PER_MINUTE = inf
MAX_UPDATES_PER_SECOND = inf
",
        free_port()
    );
    let files = [
        ("carbon.conf", config.as_str()),
        (
            "storage-schemas.conf",
            "[all]\npattern = .*\nretentions = 1s:1h\n",
        ),
    ];
    let mut command = peers::program("carbon-cache");
    command.env("GRAPHITE_ROOT", ".");
    command.args(["--config=./carbon.conf", "--debug", "start"]);
    Peer::start(command, &files, move || peers::connect(port).is_some())
}

fn values(carbon: &Peer) -> BTreeMap<String, f64> {
    let mut python = peers::program("carbon-python");
    let json = peers::stdout_of(python.current_dir(carbon.folder()), READ.as_bytes());
    serde_json::from_str(&json).unwrap()
}

fn values_are_read_back_and_totals_survive_a_restart(protocol: &str) {
    let port = free_port();
    let mut carbon = start(port);
    let mut program = Program::new(to_port("graphite", port).set("protocol", protocol));
    program.record_awkward();
    program.report().unwrap();
    let expected = [
        ("queue.puts.topic.orders.count", 3.0),
        ("queue.puts.topic.a-b,c|d:e-é_<x>=&-_.count", 5.0),
        ("queue.puts.topic._.count", 2.0),
        ("9-MQ-spout:-<cost>|_.count", 7.0),
        ("日本.count", 11.0),
        ("中国.count", 13.0),
        ("db.load.count", 3.0),
        ("db.load.mean", 3.0),
        ("below_zero", -3.0),
        ("tiny", 1e-7),
        ("pool.busy-now", 4.0),
    ];
    read_back(|| values(&carbon), &expected);

    // No report fails here, so only a new connection keeps the next one from being lost.
    let hits = program.root.counter("hits");
    carbon.restart();
    hits.inc();
    program.report().unwrap();
    read_back(|| values(&carbon), &[("hits.count", 1.0)]);

    carbon.stop();
    hits.add(10);
    program.report().unwrap_err();
    carbon.restart();
    program.report().unwrap();
    check_the_rest(
        &read_back(|| values(&carbon), &[("hits.count", 11.0)]),
        17.0,
    );
    assert!(!carbon.log().contains("invalid line"));
}

#[test]
#[ignore = "needs .ci/peers"]
fn over_tcp() {
    values_are_read_back_and_totals_survive_a_restart("TCP");
}

#[test]
#[ignore = "needs .ci/peers"]
fn over_udp() {
    values_are_read_back_and_totals_survive_a_restart("UDP");
}

#[test]
#[ignore = "needs .ci/peers"]
fn tags_are_understood() {
    let port = free_port();
    let carbon = start(port);
    let config = to_port("graphite", port).set("format", "tagged");
    let mut program = Program::new(config.variable("name", "~x;y z"));
    let spec = metertree::Spec::new("puts").constant_label("topic", "");
    program.root.counter(spec).add(3);
    program.report().unwrap();
    read_back(
        || values(&carbon),
        &[("puts.count;exported_name=_x_y_z;topic=_", 3.0)],
    );
    assert!(!carbon.log().contains("Error parsing"));
}
