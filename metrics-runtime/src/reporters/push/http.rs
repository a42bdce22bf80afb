//! Posts items in as many requests as a back end's limits call for.

use std::borrow::Cow;
use std::io::Write;
use std::time::Duration;

use flate2::{Compression, write::GzEncoder};

use super::Outbox;
use crate::Error;
use crate::net::client::{Client, Header, Options, Reply, Url};
use crate::report::{Batch, Settings};

const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);

/// Datadog takes no point that is older.
const MAX_REPEAT_AGE: Duration = Duration::from_secs(3_600);

/// What is fixed about a back end's HTTP interface.
pub(crate) struct Api {
    /// Used when the configured URL has no path.
    pub(crate) path: Cow<'static, str>,
    pub(crate) content_type: &'static str,
    /// Before compression.
    pub(crate) max_body_bytes: usize,
    /// What the body of a successful reply says was not stored.
    pub(crate) complaint: fn(&[u8]) -> Option<String>,
    /// What the body of a refusal says.
    pub(crate) reason: fn(&[u8]) -> String,
    /// Whether items may be sent again after this status. [`Poster::judge`] settles the statuses
    /// that mean the same everywhere.
    pub(crate) may_retry: fn(u16) -> bool,
}

pub(crate) struct Poster {
    api: Api,
    client: Client,
    url: Url,
    headers: Vec<Header>,
    /// Texts to hide if the server echoes them.
    secrets: Vec<String>,
    gzip: bool,
    max_items: usize,
    /// A request that may or may not have been stored, and when it was made. Adding its counts to
    /// later ones could count them twice, whereas the same points sent again replace themselves.
    in_doubt: Option<(Vec<u8>, Duration)>,
    /// From `Retry-After`, in monotonic time.
    quiet_until: Duration,
}

/// What became of a request.
enum PostOutcome {
    Stored,
    TooLarge,
    /// Sending it again would not help.
    Lost(String),
    NotStored(String),
    InDoubt(String),
}

impl Poster {
    /// Reads `url`, `headers`, `timeout`, `compression`, `proxyHost`, `proxyPort`,
    /// `maxMetricsPerRequest` and the client's [`Options`].
    pub(crate) fn from_settings(
        api: Api,
        default_url: &str,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let url = settings.secret("url")?;
        let url = url.as_ref().map_or(default_url, |url| url.expose());
        let query = url.split_once('?').map_or("", |(_, query)| query);
        let secrets = query.split(['&', '=']).map(str::to_owned).collect();
        let url = Url::parse(url).and_then(|url| url.or_path(&api.path));

        let options = Options {
            proxy: proxy(settings)?,
            ..Options::read(settings, super::timeout(settings)?)?
        };
        let max_items = settings.parse("maxMetricsPerRequest")?.unwrap_or(2_000);
        if max_items == 0 {
            return Err(settings.invalid("maxMetricsPerRequest", "must be at least 1"));
        }
        let gzip = settings.choice("compression", &[("gzip", true), ("none", false)])?;

        let mut poster = Self {
            api,
            client: Client::new(&options).map_err(|bad| settings.invalid(bad.key, bad.why))?,
            url: url.map_err(|why| settings.invalid("url", why))?,
            headers: Vec::new(),
            secrets,
            gzip: gzip.unwrap_or(true),
            max_items,
            in_doubt: None,
            quiet_until: Duration::ZERO,
        };
        for (name, value) in settings.map("headers")?.unwrap_or_default() {
            (poster.add_header(&name, &value)).map_err(|why| settings.invalid("headers", why))?;
        }
        if poster.gzip {
            (poster.headers).push(Header::new("Content-Encoding", "gzip").map_err(Error::new)?);
        }
        Ok(poster)
    }

    /// The value is taken to be a secret.
    pub(crate) fn add_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        self.headers.push(Header::new(name, value)?);
        (self.secrets).extend(value.split_whitespace().map(str::to_owned));
        Ok(())
    }

    /// Stops at the first request that the server is not up to.
    pub(crate) fn send<T>(
        &mut self,
        outbox: &mut Outbox<T>,
        batch: &Batch<'_>,
        encode: impl Fn(&[T]) -> Vec<u8>,
    ) -> Result<(), Error> {
        let now = batch.snapshot().end().monotonic();
        // A flush or the last report may have no successor, so it is tried all the same.
        if now < self.quiet_until && batch.is_scheduled() {
            return Err(self.error("waiting, as its Retry-After asked"));
        }
        self.settle_doubt(now, &mut outbox.loss)?;

        let (mut done, mut step) = (0, self.max_items);
        let result = loop {
            step = step.min(outbox.items.len() - done);
            if step == 0 {
                break Ok(());
            }
            let body = encode(&outbox.items[done..done + step]);
            match self.post(&body, now) {
                PostOutcome::Stored => {}
                PostOutcome::TooLarge if step > 1 => {
                    step /= 2;
                    continue;
                }
                PostOutcome::TooLarge if body.len() > self.api.max_body_bytes => {
                    outbox.loss = Some("dropped a series that no request can hold".to_owned());
                    (done, step) = (done + 1, self.max_items);
                    continue;
                }
                PostOutcome::TooLarge => {
                    break Err(self.error("status 413, even for a single metric"));
                }
                PostOutcome::Lost(why) => outbox.loss = Some(why),
                PostOutcome::NotStored(why) => break Err(Error::new(why)),
                PostOutcome::InDoubt(why) => {
                    self.in_doubt = Some((body, now));
                    done += step;
                    break Err(Error::new(why));
                }
            }
            done += step;
        };
        outbox.items.drain(..done);
        result
    }

    fn settle_doubt(&mut self, now: Duration, loss: &mut Option<String>) -> Result<(), Error> {
        let Some((body, made)) = self.in_doubt.take() else {
            return Ok(());
        };
        let outcome = match now.saturating_sub(made) < MAX_REPEAT_AGE {
            true => self.post(&body, now),
            false => PostOutcome::Lost(format!("{}: gave up a request after an hour", self.url)),
        };
        match outcome {
            PostOutcome::Stored => {}
            PostOutcome::TooLarge => *loss = Some(format!("{}: a request was too large", self.url)),
            PostOutcome::Lost(why) => *loss = Some(why),
            PostOutcome::NotStored(why) | PostOutcome::InDoubt(why) => {
                self.in_doubt = Some((body, made));
                return Err(Error::new(why));
            }
        }
        Ok(())
    }

    fn post(&mut self, body: &[u8], now: Duration) -> PostOutcome {
        if body.len() > self.api.max_body_bytes {
            return PostOutcome::TooLarge;
        }
        let compressed = match self.gzip.then(|| gzip(body)).transpose() {
            Ok(compressed) => compressed,
            Err(why) => return PostOutcome::NotStored(why.to_string()),
        };
        let body = compressed.as_deref().unwrap_or(body);
        match (self.client).post(&self.url, self.api.content_type, &self.headers, body) {
            Ok(reply) => self.judge(reply, now),
            Err(failure) if failure.may_have_arrived => PostOutcome::InDoubt(failure.to_string()),
            Err(failure) => PostOutcome::NotStored(failure.to_string()),
        }
    }

    fn judge(&mut self, reply: Reply, now: Duration) -> PostOutcome {
        if let Some(wait) = reply.retry_after().filter(|_| reply.is_transient()) {
            self.quiet_until = now.saturating_add(wait.min(MAX_RETRY_AFTER));
        }
        let status = format!("{}: status {}", self.url, reply.status);
        if reply.is_success() {
            return match (self.api.complaint)(&reply.body) {
                Some(why) => PostOutcome::Lost(format!("{status}, but {}", self.quote(&why))),
                None => PostOutcome::Stored,
            };
        }
        let reason = self.quote(&(self.api.reason)(&reply.body));
        let said = |advice: &str| match reason.as_str() {
            "" => format!("{status}{advice}"),
            reason => format!("{status}{advice}: {reason}"),
        };
        match reply.status {
            413 => PostOutcome::TooLarge,
            // A gateway's failure says nothing of the server behind it.
            502 | 504 => PostOutcome::InDoubt(said("")),
            // These were not looked at, so a later report can have their counts.
            401 | 403 => PostOutcome::NotStored(said("; check the credentials")),
            300..=399 | 404 | 405 => PostOutcome::NotStored(said("; check `url`")),
            status if (self.api.may_retry)(status) => PostOutcome::NotStored(said("")),
            _ => PostOutcome::Lost(said(", so the request is dropped")),
        }
    }

    /// A server's words, fit for the log.
    fn quote(&self, text: &str) -> String {
        // Shorter ones are no secrets, and hiding them would garble every word.
        let secrets = self.secrets.iter().filter(|secret| secret.len() > 3);
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
        crate::net::client::excerpt(&text)
    }

    fn error(&self, why: &str) -> Error {
        Error::new(format!("{}: {why}", self.url))
    }
}

fn proxy(settings: &Settings) -> Result<Option<Url>, Error> {
    let port = settings.parse("proxyPort")?;
    let port = port.map_or(8080, std::num::NonZeroU16::get);
    let Some(host) = settings.secret("proxyHost")? else {
        return Ok(None);
    };
    let url = match host.expose() {
        host if host.contains('/') => Err("expected a host name, without scheme or port".into()),
        host => Url::parse(&format!("http://{host}:{port}")),
    };
    (url.map(Some)).map_err(|why| settings.invalid("proxyHost", why))
}

fn gzip(body: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body)?;
    encoder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_a_server_echoes_are_hidden() {
        let api = Api {
            path: "/".into(),
            content_type: "a/b",
            max_body_bytes: 1,
            complaint: |_| None,
            reason: |_| String::new(),
            may_retry: |_| true,
        };
        let settings = Settings::of("r", &[("headers.Authorization", "Bearer t0ken")]);
        let poster =
            Poster::from_settings(api, "http://127.0.0.1:1/x?k=s3cret", &settings).unwrap();
        assert_eq!(poster.quote("bad t0ken\nin ?k=s3cret"), "bad *** in ?k=***");
    }
}
