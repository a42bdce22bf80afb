use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};

use metertree_tests::exporting::{Program, to_port};
use metertree_tests::peers::{self, Peer, free_port};

use crate::{check_the_rest, read_back};

struct Statsd {
    peer: Peer,
    port: u16,
    admin: u16,
}

impl Statsd {
    fn start() -> Self {
        let (port, admin) = (free_port(), free_port());
        let config = format!(
            r#"{{address: "127.0.0.1", port: {port}, mgmt_address: "127.0.0.1", mgmt_port: {admin},
                 flushInterval: 600000, backends: ["./backends/console"]}}"#
        );
        let mut command = peers::program("statsd");
        command.arg("c.js");
        let is_ready = move || peers::connect(admin).is_some();
        let peer = Peer::start(command, &[("c.js", &config)], is_ready);
        Self { peer, port, admin }
    }

    /// Counters and gauges. The replies are JavaScript literals.
    fn values(&self) -> BTreeMap<String, f64> {
        let mut values = BTreeMap::new();
        for command in ["counters\n", "gauges\n"] {
            let mut stream = peers::connect(self.admin).unwrap();
            stream.write_all(command.as_bytes()).unwrap();
            let lines = BufReader::new(stream).lines().map(Result::unwrap);
            let reply: String = lines.take_while(|line| line != "END").collect();
            for (name, value) in reply.split(',').filter_map(|entry| entry.rsplit_once(':')) {
                let [name, value] = [name, value].map(|t| t.trim_matches(['{', '}', ' ', '\'']));
                values.insert(name.to_owned(), value.parse().unwrap());
            }
        }
        values
    }
}

#[test]
#[ignore = "needs .ci/peers"]
fn plain_values_are_read_back_and_counts_survive_a_restart() {
    let mut statsd = Statsd::start();
    let mut program = Program::new(to_port("statsd", statsd.port));
    program.record_awkward();
    // A second report would move a negative gauge that was sent bare.
    program.report().unwrap();
    let hits = program.root.counter("hits");
    hits.inc();
    program.report().unwrap();
    let expected = [
        ("hits", 1.0),
        ("queue.puts.topic.orders", 3.0),
        ("queue.puts.topic.a_b_c_d-e__u00e9___x___-_", 5.0),
        ("queue.puts.topic._", 2.0),
        ("9_MQ-spout-__cost___", 7.0),
        ("u65e5u672c", 11.0),
        ("u4e2du56fd", 13.0),
        ("db.load.count", 3.0),
        ("db.load.mean", 3.0),
        ("db.load.max", 6.0),
        ("below_zero", -3.0),
        ("tiny", 1e-7),
        ("pool.busy_now", 4.0),
        ("statsd.bad_lines_seen", 0.0),
    ];
    check_the_rest(&read_back(|| statsd.values(), &expected), 17.0);

    statsd.peer.stop();
    for _ in 0..3 {
        hits.add(10);
        program.report().unwrap_err();
    }
    statsd.peer.restart();
    hits.inc();
    program.report().unwrap();
    read_back(|| statsd.values(), &[("hits", 31.0), ("below_zero", -3.0)]);
}

#[test]
#[ignore = "needs .ci/peers"]
fn tags_are_understood() {
    let statsd = Statsd::start();
    let mut program = Program::new(to_port("statsd", statsd.port).set("format", "dogstatsd"));
    program.record_awkward();
    program.report().unwrap();
    let expected = [
        ("queue.puts;topic=orders", 3.0),
        ("queue.puts;topic=a_b_c_de_____x___-.", 5.0),
        ("m_9_MQ_spout_cost", 7.0),
        ("statsd.bad_lines_seen", 0.0),
    ];
    check_the_rest(&read_back(|| statsd.values(), &expected), 17.0);
}

#[test]
#[ignore = "needs .ci/peers"]
fn a_paced_report_far_larger_than_the_servers_buffer_arrives_whole() {
    let statsd = Statsd::start();
    // A long pause, so that the server keeps up on a busy machine too.
    let mut program = Program::new(to_port("statsd", statsd.port).set("pause", "20 ms"));
    (0..2_400).for_each(|n| program.root.counter(format!("c{n:0>200}")).inc());
    program.report().unwrap();
    read_back(|| statsd.values(), &[("statsd.metrics_received", 2_400.0)]);
}
