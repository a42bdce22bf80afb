//! The Jolokia protocol and managed objects.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use metertree::admin::{ManagedObject, Operation};
use metertree::data::Datum;
use metertree::{Counter, Error, Family, ManualClock, Registry, Spec};
use serde_json::{Value, json};

use crate::fixtures::{Served, TOKEN, record_known_values, register_counter_object};
use crate::http::{get, request};

const M: &str = "app:name=a,type=Counter";

fn post(served: &Served, body: impl ToString) -> Value {
    let headers = [
        "Content-Type: text/json",
        &format!("Authorization: Bearer {TOKEN}"),
    ];
    let reply = request(
        served.port,
        "POST /jolokia/read",
        &headers,
        &body.to_string(),
    );
    assert_eq!(reply.status, 200);
    reply.json()
}

#[track_caller]
fn value(served: &Served, path: &str) -> Value {
    let mut reply = get(served.port, &format!("/jolokia{path}")).json();
    assert_eq!(reply["status"], 200, "{reply}");
    reply["value"].take()
}

fn keys(object: &Value) -> String {
    let keys: Vec<&str> = object
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    keys.join(" ")
}

#[test]
fn get_requests_are_answered_as_the_java_agent_does() {
    let served = Served::new("admin", &[]);
    let _object = register_counter_object(&served.registry);
    let _other = ManagedObject::new("x:path=a/b!")
        .attribute("Use", "", || Datum::map([("heap", vec![1.5, f64::NAN])]))
        .register(&served.registry)
        .unwrap();
    assert_eq!(value(&served, "")["protocol"], "7.2");
    let both = json!({ "Count": 42, "Limit": 10 });
    for (path, expected) in [
        ("/search/app:*", json!([M])),
        ("/search/app:name=*", json!([])),
        ("/READ/app:type=Counter,name=a/Count", json!(42)),
        ("/read/app:name=a,type=Counter", both.clone()),
        ("/read/app:name=a,type=Counter/Count,Limit", both),
        (
            "/read/app:type=Counter,*/Count",
            json!({ M: { "Count": 42 } }),
        ),
        ("/read/*:*/Count/*/Count", json!({ M: 42 })),
        ("/read/x:path=a!/b!!/Use/heap", json!([1.5, null])),
        ("?p=/read/x:path=a!/b!!/Use/heap/0", json!(1.5)),
        ("/list?maxDepth=1", json!({ "app": "1", "x": "1" })),
        (
            "/list/app?maxDepth=1",
            json!({ "name=a,type=Counter": "1" }),
        ),
        ("/list/none", json!({})),
        (
            "/list/app/type=Counter,name=a/attr/Limit",
            json!({ "type": "long", "rw": true, "desc": "The most." }),
        ),
        (
            "/list/app/name=a,type=Counter/op/add/args",
            json!([{ "name": "amount", "type": "long", "desc": "" }]),
        ),
    ] {
        assert_eq!(value(&served, path), expected, "{path}");
    }
    let lenient = value(&served, &format!("/read/{M}/Count,None?ignoreErrors=true"));
    assert!(lenient["None"].as_str().unwrap().starts_with("ERROR: "));
}

#[test]
fn series_have_dropwizards_names_and_attributes() {
    let served = Served::new("admin", &[]);
    record_known_values(&served.registry);
    served.registry.root().timer("idle");
    let read = |name: &str| value(&served, &format!("/read/metrics:name={name}"));
    assert_eq!(read("queue.puts"), json!({ "Count": 42 }));
    assert_eq!(read("queue.balance"), json!({ "Count": -7 }));
    assert_eq!(read("queue.fill"), json!({ "Value": 0.25 }));
    assert_eq!(read("sent,topic=plain"), json!({ "Count": 6 }));
    assert_eq!(
        keys(&read("queue.takes")),
        "Count FifteenMinuteRate FiveMinuteRate MeanRate OneMinuteRate Rate RateUnit"
    );
    let sizes = read("queue.size");
    assert_eq!(
        keys(&sizes),
        "50thPercentile 75thPercentile 95thPercentile 98thPercentile 999thPercentile \
         99thPercentile Count Max Mean Median Min SnapshotSize StdDev"
    );
    assert_eq!(
        (&sizes["Min"], &sizes["98thPercentile"]),
        (&json!(1), &json!(98.0))
    );
    let waits = read("queue.wait");
    assert_eq!(
        (&waits["Mean"], &waits["Max"]),
        (&json!(50.5), &json!(100.0))
    );
    assert_eq!(waits["DurationUnit"], "milliseconds");
    assert_eq!(
        (&read("idle")["Count"], &read("idle")["Mean"]),
        (&json!(0), &Value::Null)
    );
}

#[test]
fn series_that_would_share_a_name_stay_apart() {
    let served = Served::new("admin", &[("domain", "shop")]);
    let root = served.registry.root();
    root.counter(Spec::segment("a.b")).add(1);
    root.counter("a_b").add(2);
    root.counter(Spec::new("c").constant_label("name", "x:*"))
        .add(3);
    assert_eq!(
        value(&served, "/read/shop:*/Count/*/Count"),
        json!({
            "shop:name=a_b": 1,
            "shop:duplicate=2,name=a_b": 2,
            r#"shop:exported_name="x:\*",name=c"#: 3,
        })
    );
}

#[test]
fn a_bulk_request_is_answered_in_order_with_each_its_own_status() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    let _object = register_counter_object(&served.registry);
    let replies = post(
        &served,
        json!([
            { "type": "WRITE", "mbean": "app:type=Counter,name=a", "attribute": "Limit", "value": "7" },
            { "type": "fly" },
            { "type": "exec", "mbean": M, "operation": "add(long)", "arguments": [3] },
            { "type": "read", "mbean": M, "attribute": ["Limit"] },
        ]),
    );
    let column =
        |key: &str| Value::from_iter(replies.as_array().unwrap().iter().map(|r| r[key].clone()));
    assert_eq!(column("status"), json!([200, 400, 200, 200]));
    assert_eq!(column("value"), json!([10, null, 10, { "Limit": 10 }]));
    let echo = json!({ "type": "write", "mbean": M, "attribute": "Limit", "value": "7" });
    assert_eq!(replies[0]["request"], echo);

    let many = |count| {
        post(
            &served,
            json!(vec![json!({ "type": "read", "mbean": M }); count]),
        )
    };
    assert_eq!(many(5_000)[4_999]["value"]["Count"], 42);
    assert_eq!(many(10_001)["status"], 400);
}

#[test]
fn failures_carry_javas_status_and_exception() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    let _object = register_counter_object(&served.registry);
    let _broken = ManagedObject::new("app:type=Broken")
        .operation(Operation::new("run", "", |_| -> Result<(), Error> {
            panic!("expected")
        }))
        .register(&served.registry)
        .unwrap();
    let read = |mbean: &str, attribute: Value| json!({ "type": "read", "mbean": mbean, "attribute": attribute });
    let write = |attribute: &str, value: Value| json!({ "type": "write", "mbean": M, "attribute": attribute, "value": value });
    let exec = |mbean: &str, operation: &str| json!({ "type": "exec", "mbean": mbean, "operation": operation });
    for (sent, status, exception) in [
        (read("app:a=b", json!("Count")), 404, "InstanceNotFound"),
        (read("none:*", json!("Count")), 404, "InstanceNotFound"),
        (read(M, json!(["Count", "None"])), 404, "AttributeNotFound"),
        (write("Count", json!(1)), 404, "AttributeNotFound"),
        (read("app:*", json!("None")), 400, "IllegalArgument"),
        (read("app", json!("Count")), 400, "IllegalArgument"),
        (exec(M, "none"), 400, "IllegalArgument"),
        (exec(M, "add"), 400, "IllegalArgument"),
        (write("Limit", Value::Null), 400, "IllegalArgument"),
        (write("Limit", json!("many")), 400, "NumberFormat"),
        (write("Limit", json!(-1)), 500, "Runtime"),
        (exec("app:type=Broken", "run"), 500, "Runtime"),
        (json!(7), 400, "IllegalArgument"),
    ] {
        let reply = post(&served, &sent);
        assert_eq!(
            (&reply["status"], &reply["request"]),
            (&json!(status), &sent),
            "{reply}"
        );
        let kind = reply["error_type"].as_str().unwrap();
        assert!(kind.ends_with(&format!(".{exception}Exception")), "{reply}");
        assert!(
            reply["error"]
                .as_str()
                .unwrap()
                .starts_with(&format!("{kind} : "))
        );
    }
    for body in ["{", &"[".repeat(100_000)] {
        assert_eq!(keys(&post(&served, body)), "error error_type status");
    }
    assert_eq!(value(&served, &format!("/read/{M}/Limit")), 10);
}

#[test]
fn an_object_built_at_run_time_lives_as_long_as_its_registration() {
    let served = Served::new("admin", &[]);
    let build = |name: &str, pools: &[&str]| {
        let add = |object: ManagedObject, (size, pool): (usize, &&str)| {
            object.attribute(*pool, "", move || size)
        };
        let object = pools.iter().enumerate().fold(ManagedObject::new(name), add);
        object
            .register(&served.registry)
            .map_err(|error| error.to_string())
    };
    let registration = build("app:a=1,b=2", &["x", "y"]).unwrap();
    assert_eq!(
        value(&served, "/read/app:a=1,b=2"),
        json!({ "x": 0, "y": 1 })
    );
    assert!(build("app:b=2,a=1", &[]).unwrap_err().contains("taken"));
    assert!(build("app:a=*", &[]).unwrap_err().contains("pattern"));
    assert!(build("app", &[]).unwrap_err().contains("domain:key=value"));
    assert!(build("app:c=3", &["x", "x"]).unwrap_err().contains("twice"));

    drop(registration);
    assert_eq!(value(&served, "/search/app:*"), json!([]));
}

#[test]
fn a_bulk_request_stops_running_once_a_budget_is_spent() {
    let clock = ManualClock::new();
    let registry = Registry::with_clock(clock.clock());
    let served = Served::over(registry, clock.clone(), "admin", &[("token", TOKEN)]).unwrap();
    let slow = Operation::new("slow", "", move |_| {
        clock.advance(Duration::from_secs(4));
        Ok(())
    });
    let _object = ManagedObject::new(M)
        .attribute("Large", "", || "x".repeat(17 << 20))
        .operation(slow)
        .register(&served.registry);

    let read = json!({ "type": "read", "mbean": M, "attribute": "Large" });
    let exec = json!({ "type": "exec", "mbean": M, "operation": "slow" });
    for (part, answered, reason) in [(&read, 2, "32 MiB"), (&exec, 3, "10 s")] {
        let replies = post(&served, json!(vec![part; 5]));
        assert_eq!(replies.as_array().unwrap().len(), 5);
        assert!((0..answered).all(|at| replies[at]["status"] == 200));
        for at in answered..5 {
            assert!(replies[at]["error"].as_str().unwrap().contains(reason));
            assert_eq!(&replies[at]["request"], part);
        }
    }
    assert_eq!(served.registry.now().monotonic(), Duration::from_secs(12));

    let refusal = post(&served, json!(vec![&exec; 10_001]));
    assert!(refusal["error"].as_str().unwrap().contains("10000 parts"));
    assert_eq!(served.registry.now().monotonic(), Duration::from_secs(12));
}

#[test]
fn getters_and_gauge_callbacks_record_as_usual_during_a_query() {
    let served = Served::new("admin", &[]);
    let root = served.registry.root();
    let probes: Family<Counter> = root.metric(Spec::new("probes").labels(["by"]));
    let probe = |by: &'static str| {
        let probes = probes.clone();
        move || {
            probes.with(by).inc();
            1
        }
    };
    root.gauge_fn("free", probe("gauge"));
    let object = ManagedObject::new(M).attribute("Free", "", probe("getter"));
    let _object = object.register(&served.registry).unwrap();
    value(&served, &format!("/read/{M}/Free"));
    get(served.port, "/api/dump");
    root.remove("free");
    let snapshot = served.registry.snapshot();
    for by in ["getter", "gauge"] {
        let series = snapshot.find("probes", &[("by", by)]);
        assert_eq!(series.and_then(|it| it.total().count()), Some(1), "{by}");
    }
}

#[test]
fn an_attribute_that_is_named_again_is_read_once() {
    let served = Served::new("admin", &[]);
    let reads = AtomicU64::new(0);
    let object = ManagedObject::new(M).attribute("Reads", "", move || reads.fetch_add(1, Relaxed));
    let _object = object.register(&served.registry).unwrap();
    let read = json!({ "type": "read", "mbean": M, "attribute": vec!["Reads"; 1000] });
    assert_eq!(post(&served, read)["value"], json!({ "Reads": 0 }));
}

#[test]
fn the_largest_depth_lists_everything() {
    let served = Served::new("admin", &[]);
    let _object = register_counter_object(&served.registry);
    assert_eq!(
        value(&served, &format!("/list/app?maxDepth={}", usize::MAX)),
        value(&served, "/list/app")
    );
}

#[test]
fn a_path_of_another_type_is_refused_and_not_ignored() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    let (_object, limit) = register_counter_object(&served.registry);
    let write = json!({ "type": "write", "mbean": M, "attribute": "Limit", "value": 7, "path": 0 });
    assert_eq!(post(&served, write)["status"], 400);
    assert_eq!(limit.load(Relaxed), 10);
}

#[test]
fn a_body_from_a_file_may_start_with_a_byte_order_mark() {
    let served = Served::new("admin", &[]);
    let reply = post(&served, "\u{feff}{\"type\": \"version\"}\r\n");
    assert_eq!(reply["status"], 200, "{reply}");
}

#[test]
fn an_answer_is_cut_to_the_limits_that_were_asked_for() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    let pool = |size: u32| Datum::map([("size", size)]);
    let pools = move || Datum::List([1, 2, 3].map(pool).into());
    let _object = ManagedObject::new(M)
        .attribute("Count", "", || 3)
        .attribute("Pools", "", pools)
        .operation(Operation::new("pools", "", move |_| Ok(pools())))
        .register(&served.registry);
    let (deep, many) = ("[Depth limit exceeded]", "[Object limit exceeded]");
    let all = json!([{ "size": 1 }, { "size": 2 }, { "size": 3 }]);
    for (rest, expected) in [
        ("?maxDepth=1", json!({ "Count": 3, "Pools": deep })),
        ("/Pools?maxDepth=1", json!([deep, deep, deep])),
        ("/Pools?maxDepth=2", all.clone()),
        ("/Pools?maxDepth=0&maxObjects=0&maxCollectionSize=0", all),
        ("/Pools?maxCollectionSize=1", json!([{ "size": 1 }])),
        ("?maxCollectionSize=1", json!({ "Count": 3 })),
        ("/Pools?maxObjects=3", json!([{ "size": 1 }, many, many])),
        ("/Pools/*/size", json!([1, 2, 3])),
    ] {
        assert_eq!(
            value(&served, &format!("/read/{M}{rest}")),
            expected,
            "{rest}"
        );
    }
    let exec =
        json!({ "type": "exec", "mbean": M, "operation": "pools", "config": { "maxDepth": 1 } });
    assert_eq!(post(&served, exec)["value"], json!([deep, deep, deep]));
}

#[test]
fn the_answer_is_plain_text_on_request() {
    let served = Served::new("admin", &[]);
    for (asked, given) in [
        ("text/plain", "text/plain"),
        ("text/html", "application/json"),
    ] {
        let head = get(served.port, &format!("/jolokia/version?mimeType={asked}")).head;
        assert!(head.contains(&format!("content-type: {given}")), "{head}");
    }
}

#[test]
fn a_value_that_does_not_parse_is_answered_with_what_would() {
    let served = Served::new("admin", &[("token", TOKEN)]);
    let run = Operation::new("run", "", |_| Ok(()))
        .parameter::<u8>("times")
        .parameter::<f64>("share")
        .parameter::<bool>("force");
    let _object = ManagedObject::new(M)
        .operation(run)
        .register(&served.registry);
    for (arguments, reason) in [
        (
            ["-5", "1", "true"],
            r#"times: "-5" is not a whole number from 0 to 255"#,
        ),
        (["5", "1,5", "true"], r#"share: "1,5" is not a number"#),
        (["5", "1", "yes"], r#"force: "yes" is not true or false"#),
    ] {
        let exec =
            json!({ "type": "exec", "mbean": M, "operation": "run", "arguments": arguments });
        let reply = post(&served, exec);
        assert!(
            reply["error"].as_str().unwrap().ends_with(reason),
            "{reply}"
        );
    }
}
