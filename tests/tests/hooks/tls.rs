//! A hook over TLS trusts the right certificate and no other.

use std::fs;
use std::sync::Arc;

use metertree::ManualClock;
use metertree_tests::notifying::{Mock, Rig, hook, logged, reply};
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::keys;

/// A server with a self-signed certificate for `name`, and a file that holds the certificate.
fn server(clock: &ManualClock, name: &str) -> (Mock, tempfile::TempPath) {
    let certified = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(certified.signing_key.serialize_der());
    #[allow(deprecated, reason = "the provider that the product uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certified.cert.der().clone()], key.into());
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, certified.cert.pem()).unwrap();
    let answer = |_: &_| reply("200 OK", r#"{"errcode":0}"#);
    (
        Mock::serve(clock, 0, Some(Arc::new(config.unwrap())), answer),
        path,
    )
}

#[test]
fn a_signed_message_arrives_over_tls() {
    let clock = ManualClock::new();
    let (mock, ca) = server(&clock, "127.0.0.1");
    let keys = format!(
        "ca-file: '{}', {}",
        ca.display(),
        keys("dingtalk", &mock.origin)
    );
    let mut rig = Rig::new(&clock, &hook("dingtalk", &keys));
    rig.raise([1]);
    let request = mock.expect(1).remove(0);
    assert!(request.target.contains("&sign="));
    assert_eq!(request.text("/text/content"), "Alarm: load{id=1}");
}

#[test]
fn a_ca_file_may_be_saved_by_a_windows_editor() {
    let clock = ManualClock::new();
    let (mock, ca) = server(&clock, "127.0.0.1");
    let pem = fs::read_to_string(&ca).unwrap().replace('\n', "\r\n");
    fs::write(&ca, format!("\u{feff}{pem}")).unwrap();
    let keys = format!("ca-file: '{}', urls: ['{}']", ca.display(), mock.origin);
    let mut rig = Rig::new(&clock, &hook("webhook", &keys));
    rig.raise([1]);
    mock.expect(1);
}

#[test]
fn an_unknown_issuer_or_another_name_is_sent_nothing() {
    for (name, is_trusted) in [("127.0.0.1", false), ("localhost", true)] {
        let clock = ManualClock::new();
        let (mock, ca) = server(&clock, name);
        let mut keys = keys("dingtalk", &mock.origin);
        if is_trusted {
            keys += &format!(", ca-file: '{}'", ca.display());
        }
        let mut rig = Rig::new(&clock, &hook("dingtalk", &keys));
        rig.raise([1]);
        rig.await_problems("alarm_retried", 1);
        rig.close();
        mock.expect(0);
        assert!(logged(&format!("{}:", mock.origin))[0].contains("certificate"));
    }
}
