//! A hook over TLS trusts the right certificate and no other.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::{env, io, thread};

use metertree::ManualClock;
use metertree::alarm::Alarms;
use metertree_tests::notifying::{Mock, Rig, hook, logged, reply};
use metertree_tests::process::this_program;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::WebPkiClientVerifier;

use crate::keys;

/// A server with a self-signed certificate for `name`, and a file that holds the certificate.
fn server(clock: &ManualClock, name: &str) -> (Mock, tempfile::TempPath) {
    server_for(clock, name, None)
}

/// The same, for only the client with this certificate if there is one.
fn server_for(
    clock: &ManualClock,
    name: &str,
    client: Option<&rcgen::Certificate>,
) -> (Mock, tempfile::TempPath) {
    let certified = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(certified.signing_key.serialize_der());
    #[allow(deprecated, reason = "the provider that the product uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = client.map_or(WebPkiClientVerifier::no_client_auth(), |client| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(client.der().clone()).unwrap();
        let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        builder.build().unwrap()
    });
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![certified.cert.der().clone()], key.into());
    let path = saved(&certified.cert.pem());
    let answer = |_: &_| reply("200 OK", r#"{"errcode":0}"#);
    (
        Mock::serve(clock, 0, Some(Arc::new(config.unwrap())), answer),
        path,
    )
}

fn saved(text: &str) -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, text).unwrap();
    path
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

#[test]
fn a_client_certificate_is_shown_from_one_file_or_two() {
    let client = rcgen::generate_simple_self_signed(["shop".to_owned()]).unwrap();
    let (cert, key) = (client.cert.pem(), client.signing_key.serialize_pem());
    let files = [&cert, &key, &format!("{key}{cert}")].map(|pem| saved(pem));
    let [cert, key, both] = files.each_ref().map(|path| path.display());
    for (keys, is_let_in) in [
        (
            format!("client-cert-file: '{cert}', client-key-file: '{key}'"),
            true,
        ),
        (format!("clientCertFile: '{both}'"), true),
        (String::new(), false),
    ] {
        let clock = ManualClock::new();
        let (mock, ca) = server_for(&clock, "127.0.0.1", Some(&client.cert));
        let keys = format!(
            "ca-file: '{}', urls: ['{}'], {keys}",
            ca.display(),
            mock.origin
        );
        let mut rig = Rig::new(&clock, &hook("webhook", &keys));
        rig.raise([1]);
        rig.await_problems("alarm_retried", (!is_let_in).into());
        mock.expect(is_let_in.into());
    }
}

#[test]
fn a_key_that_cannot_be_used_is_refused_at_load() {
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed([]).unwrap());
    let files = [own.cert.pem(), other.signing_key.serialize_pem()].map(|pem| saved(&pem));
    let [cert, key] = files.each_ref().map(|path| path.display());
    for (keys, why) in [
        (
            format!("client-cert-file: '{cert}'"),
            "no unencrypted PEM private key",
        ),
        (
            format!("client-key-file: '{key}'"),
            "needs a `client-cert-file`",
        ),
        (
            format!("client-cert-file: '{cert}', client-key-file: '{key}'"),
            "does not belong to the certificate",
        ),
    ] {
        let file = hook("webhook", &format!("urls: ['https://127.0.0.1:1'], {keys}"));
        let error = Alarms::new().yaml(file).check().unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

/// A proxy that makes tunnels only to `server`, and tells of each.
fn proxy(server: String) -> (String, mpsc::Receiver<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (tell, tunnels)) = (listener.local_addr().unwrap(), mpsc::channel());
    thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert_eq!(head[0], format!("CONNECT {server} HTTP/1.1"));
            tell.send(()).unwrap();
            let server = TcpStream::connect(&server).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for ends in [[&client, &server], [&server, &client]] {
                let [mut from, mut to] = ends.map(|end| end.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (address.to_string(), tunnels)
}

/// It runs itself in a process that has the variables.
#[test]
fn the_systems_roots_and_proxy_are_used_when_asked_for() {
    let clock = ManualClock::new();
    if let Ok(keys) = env::var("HOOK_KEYS") {
        return Rig::new(&clock, &hook("webhook", &keys)).raise([1]);
    }
    for (keys, no_proxy, requests, tunnelled) in [
        ("system-roots: true, system-proxy: true", "", 1, 1),
        (
            "system-roots: true, system-proxy: true",
            "127.0.0.0/8",
            1,
            0,
        ),
        ("system-roots: true", "", 1, 0),
        ("", "", 0, 0),
    ] {
        let (mock, ca) = server(&clock, "127.0.0.1");
        let (proxy, tunnels) = proxy(mock.origin.replace("https://", ""));
        let child = this_program()
            .arg("the_systems_roots_and_proxy")
            .env_remove("SSL_CERT_DIR")
            .env_remove("https_proxy")
            .env_remove("no_proxy")
            .env("HOOK_KEYS", format!("urls: ['{}'], {keys}", mock.origin))
            .env("SSL_CERT_FILE", &ca)
            .envs([("HTTPS_PROXY", &*proxy), ("NO_PROXY", no_proxy)])
            .output();
        assert!(child.unwrap().status.success());
        mock.expect(requests);
        assert_eq!(tunnels.try_iter().count(), tunnelled, "{keys}");
    }
}
