//! Which servers a client trusts, and the certificate that it shows them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};

use super::{BadOption, Options};

const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;

pub(super) fn config(options: &Options) -> Result<TlsConfig, BadOption> {
    // Naming the provider leaves the process-wide default to the program.
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, but the other one builds far more C"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder()
        .root_certs(roots(options)?)
        .client_cert(client_cert(options, &provider)?)
        .unversioned_rustls_crypto_provider(provider)
        .build())
}

fn roots(options: &Options) -> Result<RootCerts, BadOption> {
    let mut roots = Vec::new();
    if let Some(path) = &options.ca_file {
        let from_file = read(path).and_then(|pem| certificates(path, &pem));
        roots = from_file.map_err(BadOption::at("ca-file"))?;
    }
    if options.system_roots {
        roots.extend(system_roots().map_err(BadOption::at("system-roots"))?);
    }
    Ok(match roots.is_empty() {
        true => RootCerts::WebPki,
        false => RootCerts::new_with_certs(&roots),
    })
}

/// A store often holds a file that cannot be read, which matters only if there is no other.
fn system_roots() -> Result<Vec<Certificate<'static>>, String> {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        let why = found.errors.first().map(|why| format!(": {why}"));
        let why = why.unwrap_or_default();
        return Err(format!("the system has no root certificates{why}"));
    }
    let certificates = found.certs.iter();
    Ok(Vec::from_iter(
        certificates.map(|der| Certificate::from_der(der).to_owned()),
    ))
}

fn client_cert(
    options: &Options,
    provider: &CryptoProvider,
) -> Result<Option<ClientCert>, BadOption> {
    let (bad_cert, bad_key) = (
        BadOption::at("client-cert-file"),
        BadOption::at("client-key-file"),
    );
    let Some(cert_path) = &options.client_cert_file else {
        return match options.client_key_file {
            Some(_) => Err(bad_key("a key needs a `client-cert-file`".into())),
            None => Ok(None),
        };
    };
    let cert_pem = read(cert_path).map_err(&bad_cert)?;
    let chain = certificates(cert_path, &cert_pem).map_err(&bad_cert)?;
    let (key_path, key_pem, bad_key) = match &options.client_key_file {
        Some(path) => (path, read(path).map_err(&bad_key)?, &bad_key),
        None => (cert_path, cert_pem, &bad_cert),
    };
    let unusable = |why: &str| bad_key(cannot_use(key_path, why));
    let (Ok(key), Ok(der)) = (
        PrivateKey::from_pem(&key_pem),
        PrivateKeyDer::from_pem_slice(&key_pem),
    ) else {
        return Err(unusable("it holds no unencrypted PEM private key"));
    };
    // ureq would panic at its first connection with a key that rustls refuses.
    let ders = chain.iter().map(|cert| cert.der().to_vec().into());
    match CertifiedKey::from_der(ders.collect(), der, provider) {
        Ok(_) => Ok(Some(ClientCert::new_with_certs(&chain, key))),
        Err(rustls::Error::InconsistentKeys(_)) => {
            Err(unusable("the key does not belong to the certificate"))
        }
        Err(why) => Err(unusable(&why.to_string())),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut pem = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut pem))
        .map_err(|why| cannot_use(path, &why.to_string()))?;
    // After a byte order mark, the parser would skip the first item.
    let text = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    Ok(text.to_vec())
}

fn certificates(path: &Path, pem: &[u8]) -> Result<Vec<Certificate<'static>>, String> {
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(pem) {
        if let PemItem::Certificate(certificate) = item.map_err(|_| cannot_use(path, "bad PEM"))? {
            certificates.push(certificate);
        }
    }
    match certificates.is_empty() {
        true => Err(cannot_use(path, "it holds no PEM certificate")),
        false => Ok(certificates),
    }
}

fn cannot_use(path: &Path, why: &str) -> String {
    format!("cannot use {}: {why}", path.display())
}
