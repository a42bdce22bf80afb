//! The keys that DingTalk's and Feishu's robots have in common.

use super::http::Endpoint;
use super::keys::Keys;
use super::template::{Format, Templates};
use crate::Error;

pub(super) struct Robot {
    pub(super) endpoint: Endpoint,
    pub(super) templates: Templates,
    /// Requests are signed if there is one.
    pub(super) secret: Option<String>,
}

impl Robot {
    pub(super) fn read_all(keys: &Keys, format: &'static Format) -> Result<Vec<Self>, Error> {
        let (client, templates) = (keys.client()?, Templates::read(keys, format)?);
        keys.each("webhooks", |robot| {
            Ok(Self {
                secret: robot.text("secret")?,
                endpoint: Endpoint::new(&client, robot.url("url")?),
                templates: templates.clone(),
            })
        })
    }
}
