//! Settings inside an application's own configuration.

use metertree::Config;
use serde_json::json;

use crate::support::run;

#[derive(serde::Deserialize)]
struct App {
    metrics: Config,
}

#[test]
fn an_embedded_section_means_what_a_file_does() {
    let app = json!({"metrics": {
        "interval": "5 s",
        "scope": null,
        "reporter": {"p": {"type": "probe", "port": 80, "hosts": ["a", "b"]}},
        "reporter.p.verbose": false,
        "metrics.reporter.p.filter": {"includes": ["shop"]},
    }});
    let app: App = serde_json::from_value(app).unwrap();
    let expected = [
        r#"create p Some(80) Some(false) Some(["a", "b"])"#,
        "open p 5s",
        "flush 0ns shop.orders=2",
    ];
    assert_eq!(
        run(|builder| builder.config(app.metrics)).unwrap(),
        expected
    );
}

#[test]
fn mistakes_name_the_key_and_values_stay_hidden() {
    let config = json!({"reporter": {"p": {"type": "probe", "hosts": [{"token": "hunter2"}]}}});
    let config: Config = serde_json::from_value(config).unwrap();
    assert!(!format!("{config:?}").contains("hunter2"));
    let error = run(|builder| builder.config(config)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "metrics.reporter.p.hosts: expected a list of plain values"
    );
}

#[test]
fn nesting_is_bounded() {
    let deep = (0..40).fold(json!(1), |inner, _| json!({"a": inner}));
    let error = serde_json::from_value::<Config>(deep).unwrap_err();
    assert!(error.to_string().contains("too deep"), "{error}");
}
