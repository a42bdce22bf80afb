//! Which requests go through a proxy.
//!
//! ureq can read the variables too, but it takes `NO_PROXY=example.com` for that one host, and
//! knows no address ranges.

use std::net::IpAddr;

use super::{BadOption, Options, Url};

#[derive(Clone)]
pub(super) struct Proxy {
    pub(super) server: ureq::Proxy,
    /// The entries of `NO_PROXY`. A proxy that a key names has none, and takes `http` too.
    exceptions: Option<Vec<String>>,
}

impl Proxy {
    pub(super) fn choose(
        options: &Options,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, BadOption> {
        if let Some(url) = &options.proxy {
            return Self::new(url, None).map_err(BadOption::at("proxy"));
        }
        // As in curl, the lower-case name comes first.
        let first_set = |name: &str| {
            let mut values = [name.to_lowercase(), name.into()].into_iter();
            values.find_map(|name| variable(&name).filter(|value| !value.trim().is_empty()))
        };
        let Some(address) = first_set("HTTPS_PROXY").filter(|_| options.system_proxy) else {
            return Ok(None);
        };
        let url = match address.contains("://") {
            true => Url::parse(&address),
            false => Url::parse(&format!("http://{}", address.trim())),
        };
        let list = first_set("NO_PROXY").unwrap_or_default().to_lowercase();
        let entries = list.split([',', ' ']).filter(|entry| !entry.is_empty());
        url.and_then(|url| Self::new(&url, Some(entries.map(str::to_owned).collect())))
            .map_err(|why| BadOption::at("system-proxy")(format!("HTTPS_PROXY: {why}")))
    }

    fn new(url: &Url, exceptions: Option<Vec<String>>) -> Result<Option<Self>, String> {
        let server = ureq::Proxy::new(&url.expose()).map_err(|why| format!("{url}: {why}"))?;
        Ok(Some(Self { server, exceptions }))
    }

    pub(super) fn takes(&self, Url(uri): &Url) -> bool {
        let Some(exceptions) = &self.exceptions else {
            return true;
        };
        let host = uri.host().unwrap_or_default().to_lowercase();
        let port = uri.port_u16().unwrap_or(443);
        uri.scheme_str() == Some("https")
            && !exceptions.iter().any(|entry| covers(entry, &host, port))
    }
}

/// An entry is `*`, a domain with all below it, an address or a range, and may end in a port.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    let address = |text: &str| text.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let entry = match address(entry) {
        Some(_) => entry,
        None => entry.strip_suffix(&format!(":{port}")).unwrap_or(entry),
    };
    if entry == "*" {
        return true;
    }
    let Some(host) = address(host) else {
        let domain = entry.trim_start_matches(['*', '.']).trim_end_matches('.');
        let before = host.trim_end_matches('.').strip_suffix(domain);
        return before.is_some_and(|before| before.is_empty() || before.ends_with('.'));
    };
    let (network, prefix) = entry.split_once('/').unwrap_or((entry, "128"));
    let common_bits = match (host, address(network)) {
        (IpAddr::V4(a), Some(IpAddr::V4(b))) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), Some(IpAddr::V6(b))) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return false,
    };
    address(network) == Some(host) || prefix.parse().is_ok_and(|bits| common_bits >= bits)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn choose(system_proxy: bool, set: &[(&str, &str)]) -> Result<Option<Proxy>, BadOption> {
        let options = Options {
            system_proxy,
            ..Options::new(Duration::ZERO)
        };
        let variable = |name: &str| Some(set.iter().find(|pair| pair.0 == name)?.1.to_owned());
        Proxy::choose(&options, variable)
    }

    #[test]
    fn the_variables_count_only_when_asked_for() {
        let set = [("https_proxy", " "), ("HTTPS_PROXY", "gate:3128")];
        assert!(choose(false, &set).unwrap().is_none());
        let proxy = choose(true, &set).unwrap().unwrap();
        assert_eq!((proxy.server.host(), proxy.server.port()), ("gate", 3128));
        assert!(choose(true, &[]).unwrap().is_none());
    }

    #[test]
    fn a_proxy_of_another_kind_is_refused_unquoted() {
        let bad = choose(true, &[("HTTPS_PROXY", "socks5://a:secret@gate")]);
        let why = bad.err().unwrap().why;
        assert_eq!(
            why,
            "HTTPS_PROXY: a URL must start with http:// or https://"
        );
    }

    #[test]
    fn exceptions_are_domains_addresses_and_ranges() {
        let list = "Corp.test, .svc,*.lan,api.test:8443,10.0.0.0/8,192.0.2.7,::1,fd00::/8";
        let proxy = choose(true, &[("HTTPS_PROXY", "gate"), ("NO_PROXY", list)]);
        let proxy = proxy.unwrap().unwrap();
        let takes = |host: &str| proxy.takes(&Url::parse(&format!("https://{host}")).unwrap());
        let direct =
            "corp.test a.CORP.test. a.svc a.lan api.test:8443 10.9.9.9 192.0.2.7 [::1] [fd12::1]";
        for host in direct.split(' ') {
            assert!(!takes(host), "{host}");
        }
        for host in "megacorp.test api.test 11.0.0.1 192.0.2.70 [::2]".split(' ') {
            assert!(takes(host), "{host}");
        }
        assert!(!proxy.takes(&Url::parse("http://other.test").unwrap()));
        assert!(covers("*", "other.test", 443));
    }
}
