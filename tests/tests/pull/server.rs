//! The limits of the HTTP server, and where it listens.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use metertree::{Counter, Family, Spec};
use metertree_tests::peers::{free_port, wait_for};

use crate::fixtures::Served;
use crate::http::{Connection, get, request};

const SCRAPE: &str = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";

fn served(keys: &[(&str, &str)]) -> Served {
    let served = Served::new("prometheus", keys);
    served.registry.root().counter("jobs").inc();
    served
}

/// The timeout outlasts the client's patience, so a scrape that had to wait for them would fail.
#[test]
fn stalled_clients_do_not_hold_up_a_scrape() {
    let served = served(&[("timeout", "10 min")]);
    let stall = |n: usize| Connection::to(served.port).send(["", "GET /met"][n % 2]);
    let mut stalled: Vec<Connection> = (0..50).map(stall).collect();
    assert!(get(served.port, "/metrics").text().contains("jobs_total 1"));

    // Beyond the cap, those that have stalled longest make room.
    stalled.extend((0..60).map(stall));
    assert!(get(served.port, "/metrics").text().contains("jobs_total 1"));
    assert_eq!(stalled[0].bytes_until_closed(), 0);
    let mut newest = stalled.pop().unwrap().send("rics HTTP/1.1\r\n\r\n");
    assert_eq!(newest.reply().status, 200);
}

#[test]
fn the_deadline_is_for_the_whole_request() {
    let served = served(&[("timeout", "300 ms")]);
    let mut dripping = Connection::to(served.port).send("GET /metrics HTTP/1.1\r\nX: ");
    let mut writer = dripping.0.get_ref().try_clone().unwrap();
    let drip = std::thread::spawn(move || {
        wait_for("the server to hang up", || writer.write_all(b"x").err());
    });
    assert_eq!(dripping.reply().status, 408);
    drip.join().unwrap();

    assert_eq!(Connection::to(served.port).bytes_until_closed(), 0);
    let mut no_body =
        Connection::to(served.port).send("POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nx");
    assert_eq!(no_body.reply().status, 408);
}

#[test]
fn a_client_that_does_not_read_is_dropped() {
    let served = served(&[("timeout", "300 ms")]);
    let spec = Spec::new("wide").labels(["key"]);
    let family: Family<Counter> = served.registry.root().metric(spec);
    (0..2_000).for_each(|n| family.with(format!("{n:0200}").as_str()).inc());

    // Together the answers are far more than the sockets' buffers hold.
    let mut deaf = Connection::to(served.port).send(SCRAPE.repeat(200));
    wait_for("the server to hang up", || {
        deaf.0.get_mut().write_all(b"\r\n").err()
    });
    assert_eq!(get(served.port, "/metrics").status, 200);
}

#[test]
fn bad_requests_are_refused_with_the_reason() {
    let served = served(&[]);
    let with = |header: &str| format!("POST /metrics HTTP/1.1\r\n{header}\r\n\r\n");
    for (sent, status, reason) in [
        (with(&format!("X: {}", "x".repeat(20_000))), 431, "16 KiB"),
        (with(&["X: y"; 65].join("\r\n")), 431, "64 headers"),
        (with("Content-Length: 1048577"), 413, "1 MiB"),
        (
            with("Content-Length: 99999999999999999999999"),
            413,
            "1 MiB",
        ),
        (with("Content-Length: +1"), 400, "Content-Length"),
        (
            with("Content-Length: 1\r\nContent-Length: 2"),
            400,
            "Content-Length",
        ),
        (with("Transfer-Encoding: chunked"), 411, "Content-Length"),
        ("\x16\x03\x01".to_owned(), 400, "HTTP"),
        (with("X: y"), 405, "GET"),
        (SCRAPE.replace("metrics", "other"), 404, "/metrics"),
    ] {
        let reply = Connection::to(served.port).send(&sent).reply();
        assert_eq!(reply.status, status, "{sent:.80}");
        assert!(reply.text().contains(reason), "{}", reply.text());
    }
}

#[test]
fn a_connection_carries_several_requests() {
    let served = served(&[]);
    let both = SCRAPE.replace("GET", "HEAD") + SCRAPE;
    let mut connection = Connection::to(served.port).send(both);
    assert!(connection.head().starts_with("http/1.1 200"));
    assert!(connection.reply().text().contains("jobs_total 1"));

    let waiting =
        "GET / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\nConnection: close\r\n\r\n";
    let mut connection = connection.send(waiting);
    assert!(connection.head().starts_with("http/1.1 100"));
    let mut connection = connection.send("x");
    assert_eq!(connection.reply().status, 200);
    assert_eq!(connection.bytes_until_closed(), 0);
}

#[test]
fn gzip_is_used_only_when_accepted() {
    let served = served(&[]);
    served.registry.root().timer("wait").record(Duration::ZERO);
    let plain = request(
        served.port,
        "GET /metrics",
        &["Accept-Encoding: gzip;q=0, br"],
        "",
    );
    let packed = request(
        served.port,
        "GET /metrics",
        &["Accept-Encoding: br, GZIP"],
        "",
    );
    assert!(packed.head.contains("content-encoding: gzip") && !plain.head.contains("encoding"));
    let mut unpacked = String::new();
    let mut decoder = flate2::read::GzDecoder::new(&packed.body[..]);
    decoder.read_to_string(&mut unpacked).unwrap();
    assert_eq!(unpacked, plain.text());
}

#[test]
fn the_first_free_port_wins_and_closing_frees_it() {
    let taken = TcpListener::bind(("127.0.0.1", free_port())).unwrap();
    let (taken_port, free) = (taken.local_addr().unwrap().port(), free_port());
    let error = Served::try_new("prometheus", &[("port", &taken_port.to_string())]);
    let error = error.err().unwrap().to_string();
    assert!(
        error.contains(&format!(
            "cannot listen on \"127.0.0.1\", port {taken_port}"
        )),
        "{error}"
    );

    let ports = format!("{taken_port}, {free}-{}", free + 3);
    let first = served(&[("port", &ports), ("timeout", "10 min")]);
    assert_eq!(first.port, free);
    let mut idle = Connection::to(free).send(SCRAPE);
    assert_eq!(idle.reply().status, 200);

    let registry = first.registry.clone();
    drop(first);
    assert_eq!(idle.bytes_until_closed(), 0);
    assert_eq!(registry.local_addr("it"), None);
    wait_for("the port to be free", || {
        TcpListener::bind(("127.0.0.1", free)).ok()
    });
}

#[test]
fn bad_keys_are_named() {
    for (key, value, reason) in [
        ("port", "9260-9250", "9250-9260"),
        ("port", "65536", "65535"),
        ("host", "http://127.0.0.1", "scheme"),
        ("timeout", "0 s", "10 ms"),
        ("buckets.durations", "1 ms, 5", "needs a unit"),
        ("buckets.values", "1, -2.5", "from 0 up"),
        ("buckets.values", ",", "from 1 to"),
        ("buckets.for.a{b", "1", "selector"),
    ] {
        let error = Served::try_new("prometheus", &[(key, value)])
            .err()
            .unwrap();
        let error = error.to_string();
        assert!(error.contains(key) && error.contains(reason), "{error}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn idle_clients_leave_the_program_its_file_descriptors() {
    use metertree_tests::process::{fork, in_own_process, limit, run};

    let Some(mut test) = in_own_process(|| {
        let served = served(&[("timeout", "10 min")]);
        let open_files = |pid| {
            std::fs::read_dir(format!("/proc/{pid}/fd"))
                .unwrap()
                .count()
        };
        let (server, before) = (std::process::id(), open_files(std::process::id()));
        limit(libc::RLIMIT_NOFILE, 64);
        let clients = fork(|| {
            let _idle = [(); 40].map(|()| Connection::to(served.port));
            assert_eq!(get(served.port, "/metrics").status, 200);
            assert!(open_files(server) <= before + 5);
        });
        assert!(clients.success());
    }) else {
        return;
    };
    let (_, log) = run(&mut test);
    assert_eq!(log.matches("limit of 4 connections").count(), 1, "{log}");
}
