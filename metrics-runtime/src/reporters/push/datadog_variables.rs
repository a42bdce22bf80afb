//! Datadog's environment variables, for its API and for DogStatsD.

use super::spelling::{datadog_tag, shorten};
use crate::Error;
use crate::settings::{Fallbacks, Settings, Variable};

/// The variables that each give one tag.
const TAGS: [(&str, &str); 3] = [
    ("DD_ENV", "env"),
    ("DD_SERVICE", "service"),
    ("DD_VERSION", "version"),
];

/// The key `dd-variables`. A reporter that is complete without them takes none unless asked,
/// since new tags would turn its series into others.
pub(crate) fn are_wanted(settings: &Settings, is_complete: bool) -> Result<bool, Error> {
    Ok(settings.flag("dd-variables")?.unwrap_or(!is_complete))
}

pub(crate) fn for_api(settings: &Settings) -> Settings {
    let mut keys = Fallbacks::default();
    keys.copy("apikey", Variable::read("DD_API_KEY"));
    if !settings.contains("dataCenter") {
        keys.copy("dataCenter", Variable::read("DD_SITE"));
    }
    settings.or(keys)
}

/// The Agent's address, unless the keys have one.
pub(crate) fn for_agent(settings: &Settings) -> Result<Settings, Error> {
    let mut keys = Fallbacks::default();
    if settings.contains("host") || settings.contains("socket") {
        return Ok(settings.clone());
    }
    if let Some(url) = Variable::read("DD_DOGSTATSD_URL") {
        match url.value.split_once("://") {
            Some(("unix" | "unixgram", path)) => keys.set("socket", &url, path),
            Some(("udp", address)) => {
                let address = address.trim_end_matches('/');
                let parts = address.rsplit_once(':').filter(|_| !address.ends_with(']'));
                keys.set("host", &url, parts.map_or(address, |(host, _)| host));
                parts.inspect(|(_, port)| keys.set("port", &url, port));
            }
            _ => {
                return Err(Error::new("expected udp://HOST:PORT or unix://PATH").for_key(url.name));
            }
        }
    } else if let Some(socket) = Variable::read("DD_DOGSTATSD_SOCKET") {
        keys.copy("socket", Some(socket));
    } else {
        keys.copy("host", Variable::read("DD_AGENT_HOST"));
        keys.copy("port", Variable::read("DD_DOGSTATSD_PORT"));
    }
    Ok(settings.or(keys))
}

/// The key `tags`, and then the tags of the variables whose keys it lacks.
pub(crate) fn tags(settings: &Settings, with_variables: bool) -> Result<Vec<String>, Error> {
    let mut tags = settings.list("tags", ',')?.unwrap_or_default();
    if with_variables {
        let of =
            |(name, key): &(&str, &str)| Some(format!("{key}:{}", Variable::read(name)?.value));
        add_new_keys(&mut tags, TAGS.iter().filter_map(of).collect());
        let list = Variable::read("DD_TAGS").map_or(String::new(), |list| list.value);
        let listed = list.split([',', ' ']).filter(|tag| !tag.is_empty());
        add_new_keys(&mut tags, listed.map(str::to_owned).collect());
    }
    Ok(Vec::from_iter(
        tags.iter().map(|tag| shorten(&datadog_tag(tag), 200)),
    ))
}

fn add_new_keys(tags: &mut Vec<String>, mut more: Vec<String>) {
    more.retain(|new| (tags.iter()).all(|tag| tag.split(':').next() != new.split(':').next()));
    tags.extend(more);
}

/// The tag by which the Agent finds a Kubernetes pod's own tags.
pub(crate) fn entity_tag() -> Option<String> {
    let id = Variable::read("DD_ENTITY_ID")?.value;
    Some(shorten(
        &datadog_tag(&format!("dd.internal.entity_id:{id}")),
        200,
    ))
}
