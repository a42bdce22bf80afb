//! Huawei WeLink's group messages, which take an access token first.

use std::time::Duration;

use serde_json::{Value, json};

use super::http::{Endpoint, json_of};
use super::keys::Keys;
use super::markup::{Markup, escape_xml};
use super::signing::id_of;
use super::template::{Format, Templates};
use super::{Destinations, shared};
use crate::alarm::hooks::destination::{Destination, Failure, Notice, Outcome, Policy, Retry};
use crate::net::client::Header;
use crate::sync::Lock;
use crate::{Error, Moment};

/// Long enough for the notices of one check to share a token.
const TOKEN_REUSE: Duration = Duration::from_secs(60);

const FORMAT: Format = Format {
    json: None,
    markup: |_, _| Markup::Plain,
    // No limit is known.
    fits: |_| true,
};

struct WeLink {
    tokens: Endpoint,
    messages: Endpoint,
    templates: Templates,
    client_id: String,
    client_secret: String,
    groups: Vec<String>,
    robot: String,
    /// The last token that worked, and when it was fetched.
    token: Lock<Option<(Header, Moment)>>,
}

pub(super) fn create(keys: &Keys) -> Result<Destinations, Error> {
    let (client, templates) = (keys.client()?, Templates::read(keys, &FORMAT)?);
    keys.each("webhooks", |app| {
        let groups = app.spelling("group-ids");
        Ok(shared(WeLink {
            robot: app.text("robot-name")?.unwrap_or("robot".into()),
            client_id: app.required("client-id")?,
            client_secret: app.required("client-secret")?,
            tokens: Endpoint::new(&client, app.url("access-token-url")?),
            messages: Endpoint::new(&client, app.url("message-url")?),
            groups: (app.settings).required(&groups, |app, key| app.list(key, ','))?,
            templates: templates.clone(),
            token: Lock::new(None),
        }))
    })
}

impl Destination for WeLink {
    fn address(&self) -> String {
        format!("{} {}", self.messages.address("welink"), self.client_id)
    }

    fn policy(&self) -> Policy {
        self.templates.policy()
    }

    fn deliver(&self, notices: &[Notice], now: Moment) -> Outcome {
        let kept = self.token.lock().take();
        let kept = kept.filter(|(_, fetched)| now.since(*fetched) < TOKEN_REUSE);
        let is_reused = kept.is_some();
        let (token, fetched) = match kept {
            Some(kept) => kept,
            None => (self.fetch_token()?, now),
        };
        let endpoint = (self.messages.clone()).with_headers(std::slice::from_ref(&token));
        let reply = endpoint.post(&self.message(&notices[0]))?;
        match endpoint.check_code(&reply, "code", &[]) {
            Ok(pause) => {
                *self.token.lock() = Some((token, fetched));
                Ok(pause)
            }
            // The token may have lapsed, and the next attempt fetches another.
            Err(failure) if is_reused && failure.retry == Retry::Never => {
                Err(Retry::FewTimes.because(failure.why))
            }
            Err(failure) => Err(failure),
        }
    }
}

impl WeLink {
    fn fetch_token(&self) -> Result<Header, Failure> {
        let request = json!({"client_id": self.client_id, "client_secret": self.client_secret});
        let reply = self.tokens.post(&request)?;
        let checked = self.tokens.check_code(&reply, "code", &[]);
        checked.map_err(|failure| {
            (failure.retry).because(format!("no access token from {}", failure.why))
        })?;
        let body = json_of(&reply);
        let token = body["access_token"]
            .as_str()
            .filter(|token| !token.is_empty());
        let header = token.and_then(|token| Header::new("x-wlk-Authorization", token).ok());
        header
            .ok_or_else(|| (self.tokens).failure(Retry::FewTimes, "the reply has no access token"))
    }

    fn message(&self, notice: &Notice) -> Value {
        let content = content(self.templates.fill(notice).as_str().unwrap_or_default());
        let groups = self.groups.join(",");
        json!({
            "app_service_info": {"app_service_id": "1", "app_service_name": self.robot},
            "app_msg_id": id_of(&[&notice.uuid, &notice.to_string(), &groups, &content]),
            "group_id": self.groups,
            "content": content,
            "content_type": 0,
            "client_app_id": "1",
        })
    }
}

/// XML whose text is more XML, which holds the message once as HTML and once as it is.
fn content(text: &str) -> String {
    let (html, plain) = (escape_xml(text), text.replace("]]>", "]]]]><![CDATA[>"));
    let inner = escape_xml(&format!(
        "<imbody><imagelist/><html><![CDATA[<DIV>{html}</DIV>]]></html>\
         <content><![CDATA[{plain}]]></content></imbody>"
    ));
    format!("<r><n></n><g>0</g><c>{inner}</c></r>")
}
