//! Who may read, and who may change things.

use std::sync::atomic::Ordering::Relaxed;

use crate::fixtures::{Served, TOKEN, register_counter_object};
use crate::http::{Connection, get, request};

const BEARER: &str = "Authorization: Bearer open-sesame";
const CHANGES: [(&str, &str); 2] = [
    (
        "/jolokia/write/app:name=a,type=Counter/Limit/7",
        r#"{"type":"write","mbean":"app:name=a,type=Counter","attribute":"Limit","value":7}"#,
    ),
    (
        "/jolokia/exec/app:name=a,type=Counter/add/1",
        r#"{"type":"exec","mbean":"app:name=a,type=Counter","operation":"add","arguments":[1]}"#,
    ),
];

#[test]
fn without_a_token_nothing_can_be_changed() {
    let served = Served::new("admin", &[]);
    let (_object, limit) = register_counter_object(&served.registry);
    for (_, body) in CHANGES {
        let reply = request(served.port, "POST /jolokia", &[BEARER], body).json();
        assert_eq!(reply["status"], 403);
        assert!(
            reply["error"].as_str().unwrap().contains("read-only"),
            "{reply}"
        );
    }
    assert_eq!(limit.load(Relaxed), 10);
}

#[test]
fn a_change_needs_the_token_and_a_post() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    let (_object, limit) = register_counter_object(&served.registry);
    let status = |line: &str, header, body| {
        request(served.port, line, &[header], body).json()["status"].take()
    };
    for (path, body) in CHANGES {
        assert_eq!(status(&format!("GET {path}"), BEARER, ""), 403);
        assert_eq!(
            status("POST /jolokia", "Content-Type: text/plain", body),
            403
        );
        assert_eq!(
            status("POST /jolokia", "Authorization: Bearer open", body),
            403
        );
    }
    assert_eq!(limit.load(Relaxed), 10);
    for (_, body) in CHANGES {
        assert_eq!(status("POST /jolokia", BEARER, body), 200);
    }
    assert_eq!(limit.load(Relaxed), 8);
    assert_eq!(get(served.port, "/api/dump").status, 200);
}

#[test]
fn a_wrong_token_is_told_from_a_missing_one() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    for (headers, reason) in [
        (&[][..], "write and exec need the token"),
        (&["Authorization: Bearer open"], "the token is wrong"),
    ] {
        let reply = request(served.port, "POST /jolokia", headers, CHANGES[0].1).json();
        assert!(
            reply["error"].as_str().unwrap().ends_with(reason),
            "{reply}"
        );
    }
}

#[test]
fn reads_can_need_the_token_too() {
    let served = Served::new("admin", &[("token", TOKEN), ("token-for-reads", "true")]);
    for path in ["/", "/page.js", "/api/dump", "/jolokia/version", "/other"] {
        let reply = get(served.port, path);
        assert!(
            reply.status == 401 && reply.head.contains("www-authenticate: basic"),
            "{path}"
        );
    }
    assert_eq!(
        request(served.port, "GET /api/dump", &[BEARER], "").status,
        200
    );
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let served = Served::new("admin", &[("allowed-hosts", "ops.test")]);
    for (headers, status) in [
        (&["Host: localhost:1"][..], 200),
        (&["Host: [::1]:1"], 200),
        (&["Host: ops.test", "Origin: https://ops.test"], 200),
        (&["Host: other.test"], 403),
        (&["Host: localhost.other.test"], 403),
        (&["Host: 192.0.2.1"], 403),
        (&["Host: localhost", "Host: other.test"], 403),
        (&["Host: localhost:1", "Origin: http://localhost:2"], 403),
        (&["Origin: http://other.test"], 403),
        (&["Origin: null"], 403),
    ] {
        for line in ["GET /", "GET /api/dump", "POST /jolokia"] {
            assert_eq!(
                request(served.port, line, headers, "").status,
                status,
                "{headers:?}"
            );
        }
    }
    assert_eq!(
        Connection::to(served.port)
            .send("GET / HTTP/1.0\r\n\r\n")
            .reply()
            .status,
        403
    );
}

/// `check` opens nothing, so this never listens beyond loopback.
#[test]
fn a_configuration_that_would_be_open_to_the_network_is_an_error() {
    let check = |keys: &str| {
        metertree::builder()
            .yaml(format!("metrics.reporter.a: {{type: admin, {keys}}}"))
            .check()
    };
    check("host: 0.0.0.0, token: t").unwrap();
    for (keys, reason) in [
        ("host: 0.0.0.0", "needs a `token`"),
        ("host: '::'", "needs a `token`"),
        (
            "host: 0.0.0.0, token: t, token-for-reads: false",
            "every request",
        ),
        ("token-for-reads: true", "needs a `token`"),
        ("token: ' '", "no value"),
        ("allowed-hosts: '*'", "one host"),
    ] {
        let error = check(keys).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
