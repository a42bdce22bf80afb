use std::io::Read;
use std::net::TcpListener;
use std::time::Duration;

use metertree::Spec;
use metertree_tests::exporting::mock::Udp;
use metertree_tests::exporting::{Program, to_port};
use metertree_tests::peers::free_port;

/// What the next connection sent before it closed.
fn received(listener: &TcpListener) -> String {
    let mut text = String::new();
    listener
        .accept()
        .unwrap()
        .0
        .read_to_string(&mut text)
        .unwrap();
    text
}

#[test]
fn each_report_has_its_own_connection_and_sends_totals() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut program = Program::new(to_port("graphite", port).set("prefix", "dc1.app."));
    let hits = program.root.counter("MQ  \"spout\" hits");
    program.root.gauge_fn("ratio", || 0.001_25);
    for total in [3, 6] {
        hits.add(3);
        program.report().unwrap();
        let now = program.now().as_secs();
        assert_eq!(
            received(&listener),
            format!("dc1.app.MQ-spout-hits.count {total} {now}\ndc1.app.ratio 0.00125 {now}\n")
        );
    }
}

#[test]
fn the_last_total_of_a_removed_series_waits_for_the_server() {
    let port = free_port();
    let mut program = Program::new(to_port("graphite", port));
    program.root.counter("rows").add(9);
    program.root.remove("rows");
    program.report().unwrap_err();
    program.report().unwrap_err();

    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    program.report().unwrap();
    assert_eq!(
        received(&listener),
        format!("rows.count 9 {}\n", program.now().as_secs())
    );
}

#[test]
fn labels_are_segments_or_tags() {
    for (format, expected) in [
        ("plain", "puts.name._a_b_c.zone._.count 1 "),
        ("tagged", "puts.count;exported_name=_a_b.c;zone=_ 1 "),
    ] {
        let server = Udp::start();
        let config = to_port("graphite", server.port()).set("protocol", "UDP");
        let mut program = Program::new(config.set("format", format));
        let spec = Spec::new("puts").constant_label("name", "~a;b.c");
        program.root.counter(spec.constant_label("zone", "")).inc();
        program.report().unwrap();
        assert_eq!(
            server.lines(),
            [format!("{expected}{}", program.now().as_secs())]
        );
    }
}

#[test]
fn only_durations_are_converted() {
    let server = Udp::start();
    let config = to_port("graphite", server.port()).set("protocol", "UDP");
    let mut program = Program::new(config.set("durationConversion", "SECONDS"));
    program
        .root
        .timer("load")
        .record(Duration::from_millis(250));
    program.root.histogram("size").record(u64::MAX);
    program.report().unwrap();
    let text = server.lines().join("\n");
    assert!(text.contains("load.max 0.25 ") && text.contains("size.max 18446744073709551615 "));
}
