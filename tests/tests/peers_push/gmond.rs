use std::collections::BTreeMap;
use std::io::Read;

use metertree_tests::exporting::{Program, to_port};
use metertree_tests::peers::{self, Peer, free_port};

use crate::{check_the_rest, read_back};

/// Fails on XML that is not well formed.
const PARSE: &str = r#"
import json, sys, xml.etree.ElementTree as tree
metrics = tree.parse(sys.stdin.buffer).iter("METRIC")
print(json.dumps({m.get("NAME"): (m.get("VAL") + " " + m.get("UNITS")).strip() for m in metrics}))
"#;

fn xml(port: u16) -> Option<Vec<u8>> {
    let mut xml = Vec::new();
    peers::connect(port)?.read_to_end(&mut xml).ok()?;
    xml.trim_ascii_end()
        .ends_with(b"</GANGLIA_XML>")
        .then_some(xml)
}

fn values(port: u16) -> BTreeMap<String, String> {
    let mut python = peers::program("python");
    let json = peers::stdout_of(python.args(["-c", PARSE]), &xml(port).unwrap());
    serde_json::from_str(&json).unwrap()
}

#[test]
#[ignore = "needs .ci/peers"]
fn values_are_read_back_and_return_after_a_restart() {
    let port = free_port();
    let config = format!(
        r#"globals {{ daemonize = no  setuid = no  mute = yes  deaf = no }}
           cluster {{ name = "test" }}
           udp_send_channel {{ host = 127.0.0.1  port = {port} }}
           udp_recv_channel {{ bind = 127.0.0.1  port = {port} }}
           tcp_accept_channel {{ bind = 127.0.0.1  port = {port} }}"#
    );
    let mut command = peers::program("gmond");
    command.args(["-c", "g.conf", "-f"]);
    let mut gmond = Peer::start(command, &[("g.conf", &config)], move || xml(port).is_some());

    let mut program = Program::new(to_port("ganglia", port));
    program.record_awkward();
    let hits = program
        .root
        .counter(metertree::Spec::new("hits").unit("<\"&>"));
    program.report().unwrap();
    let expected = [
        ("queue.puts.topic.orders.count", "3"),
        ("queue.puts.topic.a-b_c_d_e-u00e9__x_____.count", "5"),
        ("9-MQ_spout_-_cost___.count", "7"),
        ("u65e5u672c.count", "11"),
        ("u4e2du56fd.count", "13"),
        ("db.load.mean", "3 milliseconds"),
        ("below_zero", "-3"),
        ("tiny", "0.0000001"),
        ("leader", "<a & \"b\">?"),
        ("pool.busy-now", "4"),
    ];
    read_back(|| values(port), &expected);

    // No report fails here, so only metadata that is sent again makes values show.
    gmond.restart();
    hits.inc();
    program.report().unwrap();
    read_back(|| values(port), &[("hits.count", "1 ____")]);

    gmond.stop();
    hits.add(10);
    program.report().unwrap_err();
    gmond.restart();
    program.report().unwrap();
    let expected = [("hits.count", "11 ____"), ("u65e5u672c.count", "11")];
    check_the_rest(&read_back(|| values(port), &expected), "17");
}
