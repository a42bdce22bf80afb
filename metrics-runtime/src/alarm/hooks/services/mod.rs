//! The outside services, and the two layouts in which a rule file lists them.

// What they share.
mod http;
mod keys;
mod markup;
mod robot;
mod signing;
mod template;

mod alertmanager;
mod dingtalk;
mod discord;
mod feishu;
#[cfg(feature = "grpc-hook")]
mod grpc;
mod pagerduty;
mod slack;
mod webhook;
mod wechat;
mod welink;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use keys::Keys;

use super::{Destination, Hook, Subscription};
use crate::Error;
use crate::settings::suggestion;
use crate::settings::yaml::{Field, Node};

/// Each may come to have a thread.
const MAX_DESTINATIONS: usize = 100;

type Destinations = Vec<Arc<dyn Destination>>;
type Create = fn(&Keys) -> Result<Destinations, Error>;

/// The type under `hooks`, the section of the older layout, and the constructor.
const TYPES: &[(&str, Option<&str>, Create)] = &[
    ("webhook", Some("webhooks"), webhook::create),
    ("gRPC", Some("gRPCHook"), grpc::create),
    ("slack", Some("slackHooks"), slack::create),
    ("wechat", Some("wechatHooks"), wechat::create),
    ("dingtalk", Some("dingtalkHooks"), dingtalk::create),
    ("feishu", Some("feishuHooks"), feishu::create),
    ("welink", Some("welinkHooks"), welink::create),
    ("pagerduty", Some("pagerDutyHooks"), pagerduty::create),
    ("discord", Some("discordHooks"), discord::create),
    ("alertmanager", None, alertmanager::create),
];

#[cfg(not(feature = "grpc-hook"))]
mod grpc {
    pub(super) fn create(keys: &super::Keys) -> Result<super::Destinations, crate::Error> {
        let why = "the gRPC hook needs the Cargo feature `grpc-hook`";
        Err(keys.settings.place(crate::Error::new(why)))
    }
}

pub(super) fn parse(root: &Node) -> Result<Vec<Hook>, Error> {
    let (mut hooks, mut destinations) = (Vec::new(), 0);
    let mut add = |hook: Hook, field: &Field| {
        destinations += hook.destinations.len().max(1);
        hooks.push(hook);
        match destinations > MAX_DESTINATIONS {
            true => Err(field.error(format!(
                "there are more than the limit of {MAX_DESTINATIONS} hook destinations"
            ))),
            false => Ok(()),
        }
    };
    for section in root.as_map().unwrap_or_default() {
        let older = TYPES.iter().find(|(_, key, _)| *key == Some(&section.key));
        if let Some((.., create)) = older.filter(|_| !section.value.is_null()) {
            add(older_hook(section, *create)?, section)?;
        } else if section.key == "hooks" {
            for kind in fields(section, "hook types")? {
                let (type_name, create) = type_of(kind)?;
                for field in fields(kind, "hook names")? {
                    add(named_hook(type_name, field, create)?, field)?;
                }
            }
        }
    }
    Ok(hooks)
}

fn fields<'a>(field: &'a Field, what: &str) -> Result<&'a [Field], Error> {
    let fields = field
        .value
        .as_map()
        .or(field.value.is_null().then_some(&[]));
    fields.ok_or_else(|| field.error(format!("expected a map of {what}")))
}

fn type_of(field: &Field) -> Result<(&'static str, Create), Error> {
    let known = (TYPES.iter()).find(|(name, ..)| name.eq_ignore_ascii_case(&field.key));
    let (name, _, create) = known.ok_or_else(|| {
        let names: Vec<_> = TYPES.iter().map(|(name, ..)| *name).collect();
        let (all, hint) = (names.join(", "), suggestion(&field.key, names));
        field.error(format!("unknown hook type; the types are {all}{hint}"))
    })?;
    Ok((name, *create))
}

fn named_hook(type_name: &str, field: &Field, create: Create) -> Result<Hook, Error> {
    if field.value.as_map().is_none() {
        return Err(field.error(format!(
            "expected a hook's name with its keys below it, as in `{type_name}: {{default: {{...}}}}`"
        )));
    }
    let name = format!("{type_name}.{}", field.key);
    let keys = Keys::new(&field.value, &format!("hooks.{name}"))?;
    let subscription = match keys.settings.flag(&keys.spelling("is-default"))? {
        Some(true) => Subscription::Default,
        _ => Subscription::Named,
    };
    Ok(Hook {
        name,
        subscription,
        destinations: keys.read(create)?,
    })
}

fn older_hook(section: &Field, create: Create) -> Result<Hook, Error> {
    let destinations = match section.key.as_str() {
        "webhooks" => webhook::from_list(section)?,
        name => Keys::new(&section.value, name)?.read(create)?,
    };
    Ok(Hook {
        name: section.key.clone(),
        subscription: Subscription::Everything,
        destinations,
    })
}

fn shared(destination: impl Destination + 'static) -> Arc<dyn Destination> {
    Arc::new(destination)
}

fn epoch_millis(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(i64::MAX)
}
