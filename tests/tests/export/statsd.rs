use std::time::Duration;

use metertree::{Counter, Family, Level, Spec};
use metertree_tests::exporting::mock::Udp;
use metertree_tests::exporting::{Program, to_port};
use metertree_tests::peers::free_port;

#[test]
fn counts_are_increases_and_an_idle_timer_has_no_statistics() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()).set("prefix", "app"));
    let hits = program.root.counter("hits");
    hits.add(3);
    program
        .root
        .timer("load")
        .record(Duration::from_micros(1_500));
    program.report().unwrap();
    let lines = server.lines();
    assert_eq!(
        lines[..3],
        ["app.hits:3|c", "app.load.count:1|c", "app.load.min:1.5|g"]
    );
    assert_eq!(lines[11..], ["app.load.p999:1.5|g"]);

    hits.add(2);
    program.report().unwrap();
    assert_eq!(server.lines(), ["app.hits:2|c", "app.load.count:0|c"]);
}

#[test]
fn a_second_start_sends_nothing_again() {
    let (server, registry) = (Udp::start(), metertree::Registry::new());
    for count in [5, 3] {
        let builder = metertree::builder().registry(registry.clone());
        let _reporting = builder
            .reporter(to_port("statsd", server.port()))
            .start()
            .unwrap();
        registry.root().counter("orders").add(count);
    }
    assert_eq!(server.lines(), ["orders:5|c", "orders:3|c"]);
}

#[test]
fn counts_can_be_totals_as_in_flink() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()).set("counts", "total"));
    let hits = program.root.counter("hits");
    for _ in 0..2 {
        hits.add(3);
        program.report().unwrap();
    }
    assert_eq!(server.lines(), ["hits:3|g", "hits:6|g"]);
}

#[test]
fn only_plain_statsd_zeroes_a_negative_gauge_first() {
    for (format, expected) in [
        (
            "plain",
            "below:0|g\nbelow:-3|g\nlevel:0|g\nlevel:-2|g\nzero:0|g\n",
        ),
        ("dogstatsd", "below:-3|g\nlevel:-2|g\nzero:0|g\n"),
    ] {
        let server = Udp::start();
        let mut program = Program::new(to_port("statsd", server.port()).set("format", format));
        program.root.gauge("below").set(-3);
        program.root.signed_counter("level").add(-2);
        program.root.gauge_fn("zero", || -0.0);
        program.report().unwrap();
        assert_eq!(server.datagrams(), [expected.as_bytes()]);
    }
}

#[test]
fn meters_have_rates_and_stats_have_sums() {
    let server = Udp::start();
    let config = to_port("statsd", server.port()).set("rateConversion", "MINUTES");
    let mut program = Program::new(config);
    program.root.meter("events").add(20);
    let sent = program.root.stats("sent");
    sent.add(30, 4);
    program.report().unwrap();
    let lines = server.lines();
    assert_eq!(lines[..2], ["events.count:20|c", "events.rate:120|g"]);
    assert_eq!(lines[5], "events.mean_rate:120|g");
    assert_eq!(
        lines[6..],
        ["sent.count:4|c", "sent.sum:30|c", "sent.mean:7.5|g"]
    );
}

#[test]
fn dogstatsd_sends_labels_and_variables_as_sorted_tags() {
    const TASK: Level = Level::new("task", "<host>.<task>");
    for (logical, name) in [(false, "h1.map.puts"), (true, "task.puts")] {
        let server = Udp::start();
        let config = to_port("statsd", server.port()).set("format", "dogstatsd");
        let config = config
            .set("useLogicalIdentifier", logical)
            .variable("env", "prod");
        let mut program = Program::new(config);
        let task = program.root.level(&TASK, [("host", "h1"), ("task", "map")]);
        let puts: Family<Counter, 2> = task.metric(Spec::new("puts").labels(["z", "a"]));
        puts.with(["x|y,z\n", "é:1"]).inc();
        program.report().unwrap();
        let expected = format!("{name}:1|c|#a:é:1,env:prod,host:h1,task:map,z:x_y_z_");
        assert_eq!(server.lines(), [expected]);
    }
}

#[test]
fn lines_are_packed_into_full_datagrams() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()));
    (1_000..2_000).for_each(|n| program.root.counter(format!("c{n}")).inc());
    program.report().unwrap();
    let sizes: Vec<usize> = server.datagrams().iter().map(Vec::len).collect();
    assert_eq!(sizes, [1_430, 1_430, 1_430, 1_430, 1_430, 1_430, 1_420]);
}

#[test]
fn counts_wait_for_a_server_that_is_down_at_start_up() {
    let port = free_port();
    let mut program = Program::new(to_port("statsd", port).set("pause", "50 ms"));
    let hits = program.root.counter("hits");
    let job = program.root.group("job");
    job.counter("rows").add(9);
    job.close();
    for _ in 0..3 {
        hits.add(2);
        let error = program.report().unwrap_err().to_string();
        assert!(
            error.contains(&format!("127.0.0.1 port {port}: ")),
            "{error}"
        );
    }

    let server = Udp::at(port);
    hits.inc();
    program.report().unwrap();
    program.report().unwrap();
    assert_eq!(server.lines(), ["hits:7|c", "job.rows:9|c", "hits:0|c"]);
}

#[test]
fn a_host_name_is_resolved() {
    let server = Udp::start();
    let mut program = Program::new(to_port("statsd", server.port()).set("host", "localhost"));
    program.root.counter("hits").inc();
    program.report().unwrap();
    assert_eq!(server.lines(), ["hits:1|c"]);
}

#[test]
fn a_function_gives_its_outcomes_and_the_last_report_comes_at_shutdown() {
    #[metertree::metered(name = "statsd.parse")]
    fn parse(text: &str) -> Result<u8, std::num::ParseIntError> {
        text.parse()
    }

    let server = Udp::start();
    let config = to_port("statsd", server.port()).include("statsd:parse");
    let reporting = metertree::builder().reporter(config).start().unwrap();
    assert_eq!(["1", "2", "x"].map(parse).iter().flatten().count(), 2);
    drop(reporting);
    let lines = server.lines();
    let counts = [
        "count:3|c",
        "errors:1|c",
        "panics:0|c",
        "cancelled:0|c",
        "in_flight:0|g",
    ];
    assert_eq!(
        lines[..5],
        counts.map(|line| format!("statsd.parse.{line}"))
    );
    assert!(
        lines
            .iter()
            .any(|line| line.starts_with("statsd.parse.p99:"))
    );
}
