//! How a client connects, and the keys that exporters and hooks share for it.

use std::path::PathBuf;
use std::time::Duration;

use super::Url;
use crate::error::Error;
use crate::settings::Settings;

#[derive(Debug)]
pub(crate) struct Options {
    /// Covers a whole request, from resolving the name to the reply's last byte.
    pub(crate) timeout: Duration,
    /// This and `system_roots` add up, and either replaces the bundled roots.
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) system_roots: bool,
    pub(crate) client_cert_file: Option<PathBuf>,
    /// Without it, the key is in the certificate's file.
    pub(crate) client_key_file: Option<PathBuf>,
    pub(crate) proxy: Option<Url>,
    /// Whether `HTTPS_PROXY` and `NO_PROXY` count if there is no `proxy`.
    pub(crate) system_proxy: bool,
}

/// Why a client cannot be made, and the key that is to blame.
#[derive(Debug)]
pub(crate) struct BadOption {
    pub(crate) key: &'static str,
    pub(crate) why: String,
}

impl Options {
    /// The bundled roots, no client certificate and no proxy.
    pub(crate) fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            ca_file: None,
            system_roots: false,
            client_cert_file: None,
            client_key_file: None,
            proxy: None,
            system_proxy: false,
        }
    }

    /// Reads all but `proxy`, for which each caller has its own keys.
    pub(crate) fn read(settings: &Settings, timeout: Duration) -> Result<Self, Error> {
        Self::read_spelled(settings, timeout, str::to_owned)
    }

    /// The same where a key may be written in several ways.
    pub(crate) fn read_spelled(
        settings: &Settings,
        timeout: Duration,
        spelling: impl Fn(&str) -> String,
    ) -> Result<Self, Error> {
        let file = |key| settings.input_file(&spelling(key));
        let flag = |key| settings.flag(&spelling(key)).map(Option::unwrap_or_default);
        Ok(Self {
            ca_file: file("ca-file")?,
            system_roots: flag("system-roots")?,
            client_cert_file: file("client-cert-file")?,
            client_key_file: file("client-key-file")?,
            system_proxy: flag("system-proxy")?,
            ..Self::new(timeout)
        })
    }
}

impl BadOption {
    pub(super) fn at(key: &'static str) -> impl Fn(String) -> Self {
        move |why| Self { key, why }
    }
}
