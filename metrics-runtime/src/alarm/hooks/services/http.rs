//! Posts JSON and says what the reply means.
//!
//! A server may echo a token in any encoding, so a failure gives its status and code but not its text.

use std::time::Duration;

use serde_json::Value;

use crate::alarm::hooks::destination::{DELIVERED, Failure, Outcome, Retry};
use crate::net::client::{Client, Header, Reply, Url};

#[derive(Clone)]
pub(super) struct Endpoint {
    client: Client,
    pub(super) url: Url,
    headers: Vec<Header>,
}

impl Endpoint {
    pub(super) fn new(client: &Client, url: Url) -> Self {
        Self {
            client: client.clone(),
            url,
            headers: Vec::new(),
        }
    }

    pub(super) fn with_headers(mut self, headers: &[Header]) -> Self {
        self.headers.extend_from_slice(headers);
        self
    }

    pub(super) fn address(&self, type_name: &str) -> String {
        format!("{type_name} {}", self.url.expose())
    }

    /// Any status is a reply.
    pub(super) fn post(&self, body: &Value) -> Result<Reply, Failure> {
        let body = body.to_string();
        let reply = (self.client).post(
            &self.url,
            "application/json",
            &self.headers,
            body.as_bytes(),
        );
        reply.map_err(|failure| match failure.may_have_arrived {
            true => Retry::FewTimes.because(failure.to_string()),
            false => Retry::UNTIL_EXPIRED.because(failure.to_string()),
        })
    }

    /// For a service whose status says it all.
    pub(super) fn send(&self, body: &Value) -> Outcome {
        self.check_status(&self.post(body)?)
    }

    pub(super) fn check_status(&self, reply: &Reply) -> Outcome {
        let retry = match (reply.status, reply.retry_after()) {
            _ if reply.is_success() => return DELIVERED,
            _ if !reply.is_transient() => Retry::Never,
            (_, Some(wait)) => Retry::After(wait),
            (429 | 502 | 503, None) => Retry::UNTIL_EXPIRED,
            _ => Retry::FewTimes,
        };
        let hint = match reply.status {
            300..=399 => "; redirects are not followed",
            401 | 403 => "; check the credentials",
            404 | 405 | 410 => "; check the URL",
            _ => "",
        };
        Err(self.failure(retry, &format!("status {}{hint}", reply.status)))
    }

    /// For a service that puts a code in `field` of its reply, where 0 is success.
    pub(super) fn check_code(&self, reply: &Reply, field: &str, codes: &[Code]) -> Outcome {
        let body = json_of(reply);
        let code = (body[field].as_i64()).or_else(|| body[field].as_str()?.parse().ok());
        let Some(code) = code.filter(|code| *code != 0) else {
            return self.check_status(reply);
        };
        match codes.iter().find(|known| known.0 == code) {
            Some(Code(_, retry, meaning)) => {
                Err(self.failure(*retry, &format!("{field} {code} ({meaning})")))
            }
            None => {
                let by_status = self.check_status(reply).err();
                let retry = by_status.map_or(Retry::Never, |failure| failure.retry);
                let why = format!("status {}, {field} {code}", reply.status);
                Err(self.failure(retry, &why))
            }
        }
    }

    pub(super) fn failure(&self, retry: Retry, why: &str) -> Failure {
        retry.because(format!("{}: {why}", self.url))
    }
}

/// An error code of a service, what to do about it, and what it means.
pub(super) struct Code(pub(super) i64, pub(super) Retry, pub(super) &'static str);

/// `url` with `pairs` after its own query.
pub(super) fn with_query(url: &Url, pairs: &str) -> Result<Url, String> {
    let url = url.expose();
    let joint = if url.contains('?') { '&' } else { '?' };
    Url::parse(&format!("{url}{joint}{pairs}"))
}

/// Null if the reply is not JSON.
pub(super) fn json_of(reply: &Reply) -> Value {
    serde_json::from_slice(&reply.body).unwrap_or_default()
}

pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const MINUTE: Duration = Duration::from_secs(60);
