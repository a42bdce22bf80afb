//! Addresses, which may hold a credential.

use std::fmt;

use ureq::http::Uri;

/// An `http` or `https` address. It prints as its scheme, host and port alone.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Url(pub(super) Uri);

impl Url {
    /// The error says what is wrong without quoting `text`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let uri: Uri = text
            .trim()
            .parse()
            .map_err(|why| format!("not a URL: {why}"))?;
        if !matches!(uri.scheme_str(), Some("http" | "https")) {
            return Err("a URL must start with http:// or https://".into());
        }
        let host = uri.host().unwrap_or_default();
        if host.is_empty() {
            return Err("the URL has no host".into());
        }
        // `Uri` reads a bad port as no port, which would send to 80 or 443 instead.
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        if !authority.ends_with(host) && uri.port_u16().is_none_or(|port| port == 0) {
            return Err("the URL's port must be a number from 1 to 65535".into());
        }
        Ok(Self(uri))
    }

    /// The whole address, secrets included: for building another, never for a message.
    pub(crate) fn expose(&self) -> String {
        self.0.to_string()
    }

    /// This address, with `path` if it has none of its own.
    pub(crate) fn or_path(self, path: &str) -> Result<Self, String> {
        match (self.0.path(), self.0.query()) {
            ("/", None) => Self::parse(&format!("{}{path}", self.expose().trim_end_matches('/'))),
            _ => Ok(self),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, host) = (self.0.scheme_str(), self.0.host());
        write!(f, "{}://{}", scheme.unwrap_or(""), host.unwrap_or(""))?;
        match self.0.port_u16() {
            Some(port) => write!(f, ":{port}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_urls_are_refused_unquoted() {
        for bad in [
            "secret",
            "ftp://h/secret",
            "http://:1/secret",
            "http://h:99999/secret",
            "http://h:0/secret",
            "http://h/a secret",
        ] {
            assert!(!Url::parse(bad).unwrap_err().contains("secret"), "{bad}");
        }
    }

    #[test]
    fn a_path_is_added_only_where_there_is_none() {
        let full = |text| Url::parse(text).unwrap().or_path("/v1").unwrap().expose();
        assert_eq!(full("http://h:1"), "http://h:1/v1");
        assert_eq!(full("http://h:1/own"), "http://h:1/own");
    }
}
