//! Who may read, and who may change things.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use subtle::ConstantTimeEq;

use crate::Error;
use crate::report::{Secret, Settings};

/// The parts of a request that access is decided on.
#[derive(Clone, Copy, Default)]
pub(super) struct Credentials<'a> {
    pub(super) host: Option<&'a str>,
    pub(super) origin: Option<&'a str>,
    pub(super) authorization: Option<&'a str>,
    pub(super) is_post: bool,
}

/// What a request may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grant {
    /// With the reason that a write or exec is refused for.
    Read(&'static str),
    Change,
}

/// Which check a request failed.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Host,
    Origin,
    Token,
}

#[derive(Clone)]
pub(super) struct Access {
    token: Option<Secret>,
    on_loopback: bool,
    reads_need_token: bool,
    /// In lower case, without ports.
    hosts: Vec<String>,
}

impl Access {
    /// A `host` that is a name counts as beyond loopback, whatever it resolves to today.
    pub(super) fn parse(settings: &Settings, host: &str) -> Result<Self, Error> {
        let token = settings.secret("token")?;
        let on_loopback = host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let for_reads = settings.flag("token-for-reads")?;
        let hosts = settings.list("allowed-hosts", ',')?.unwrap_or_default();
        if !on_loopback && token.is_none() {
            return Err(settings.invalid("host", "listening beyond loopback needs a `token`"));
        }
        match for_reads {
            Some(true) if token.is_none() => {
                return Err(settings.invalid("token-for-reads", "this needs a `token`"));
            }
            Some(false) if !on_loopback => {
                let why = "beyond loopback every request needs the token";
                return Err(settings.invalid("token-for-reads", why));
            }
            _ => {}
        }
        let hosts = hosts.iter().map(|host| {
            without_port(host)
                .filter(|_| !host.contains('*'))
                .ok_or_else(|| {
                    let why = format!("{host:?} is not one host's name or address");
                    settings.invalid("allowed-hosts", why)
                })
        });
        let mut hosts: Vec<String> = hosts.collect::<Result<_, _>>()?;
        hosts.extend(["localhost".to_owned(), host.to_ascii_lowercase()]);
        Ok(Self {
            token,
            on_loopback,
            reads_need_token: for_reads.unwrap_or(!on_loopback),
            hosts,
        })
    }

    /// Beyond loopback, clients may also call the machine by its own name.
    pub(super) fn with_machine_name(mut self, name: &str) -> Self {
        if !self.on_loopback {
            self.hosts.push(name.to_ascii_lowercase());
        }
        self
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.token.is_none()
    }

    pub(super) fn reads_need_token(&self) -> bool {
        self.reads_need_token
    }

    pub(super) fn check(&self, credentials: Credentials<'_>) -> Result<Grant, Refusal> {
        // A page whose own name was pointed at this machine sends that name as `Host`.
        let host = credentials.host.filter(|host| self.is_known_host(host));
        let host = host.ok_or(Refusal::Host)?;
        if let Some(origin) = credentials.origin {
            let site = origin
                .strip_prefix("http://")
                .or(origin.strip_prefix("https://"));
            if !site.is_some_and(|site| site.eq_ignore_ascii_case(host)) {
                return Err(Refusal::Origin);
            }
        }
        let Some(token) = &self.token else {
            return Ok(Grant::Read(
                "this server is read-only: no `token` is configured",
            ));
        };
        let offered = credentials.authorization.and_then(offered_token);
        let is_right = |offered: &[u8]| offered.ct_eq(token.expose().as_bytes()).into();
        match offered.as_deref().is_some_and(is_right) {
            true if credentials.is_post => Ok(Grant::Change),
            true => Ok(Grant::Read("write and exec need a POST")),
            false if self.reads_need_token => Err(Refusal::Token),
            false if offered.is_some() => Ok(Grant::Read("the token is wrong")),
            false => Ok(Grant::Read("write and exec need the token")),
        }
    }

    fn is_known_host(&self, host: &str) -> bool {
        without_port(host).is_some_and(|name| {
            let is_local = |ip: IpAddr| ip.is_loopback() || !self.on_loopback;
            name.parse().is_ok_and(is_local) || self.hosts.contains(&name)
        })
    }
}

/// The name in a `Host` header. Its port is not checked, because tunnels change it.
fn without_port(host: &str) -> Option<String> {
    let (name, port) = match host.strip_prefix('[') {
        Some(rest) => rest.split_once(']')?,
        None => host.split_at(host.find(':').unwrap_or(host.len())),
    };
    let is_port = |port: &str| port.parse::<u16>().is_ok();
    (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))
        .then(|| name.to_ascii_lowercase())
}

/// A bearer token, or the password of Basic authentication, which is what Jolokia clients send.
fn offered_token(authorization: &str) -> Option<Vec<u8>> {
    let (scheme, encoded) = authorization.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(encoded.trim().into()),
        "basic" => {
            let pair = STANDARD.decode(encoded.trim()).ok()?;
            let colon = pair.iter().position(|&byte| byte == b':')?;
            Some(pair[colon + 1..].to_vec())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rules beyond loopback are tested here, so that no test has to listen there.
    fn beyond_loopback() -> Access {
        let settings = Settings::of("a", &[("token", "s3cret"), ("allowed-hosts", "Ops.test")]);
        let access = Access::parse(&settings, "0.0.0.0").unwrap();
        access.with_machine_name("Node1")
    }

    fn credentials<'a>(host: &'a str, authorization: Option<&'a str>) -> Credentials<'a> {
        Credentials {
            host: Some(host),
            authorization,
            ..Credentials::default()
        }
    }

    #[test]
    fn beyond_loopback_reading_needs_the_token() {
        let check = |token| beyond_loopback().check(credentials("192.0.2.1:8778", token));
        let wrong = [
            "Bearer s3cre",
            "Bearer s3crets3cret",
            "Bearer ",
            "Basic !",
            "s3cret",
        ];
        for token in wrong.map(Some).into_iter().chain([None]) {
            assert_eq!(check(token), Err(Refusal::Token), "{token:?}");
        }
        for token in ["bearer s3cret", "Basic OnMzY3JldA=="] {
            assert!(matches!(check(Some(token)), Ok(Grant::Read(_))), "{token}");
        }
    }

    #[test]
    fn beyond_loopback_the_host_is_an_address_or_a_known_name() {
        let check = |host| beyond_loopback().check(credentials(host, Some("Bearer s3cret")));
        for host in ["[2001:db8::1]:80", "node1", "ops.TEST:443", "localhost"] {
            assert!(check(host).is_ok(), "{host}");
        }
        for host in [
            "other.test",
            "",
            "node1:80,other.test",
            "[::1]x",
            "node1.other.test",
        ] {
            assert_eq!(check(host), Err(Refusal::Host), "{host}");
        }
    }
}
