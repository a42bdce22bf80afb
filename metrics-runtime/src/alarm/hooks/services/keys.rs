//! Reads the keys of one hook. No error repeats a URL, a header or a secret.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::Error;
use crate::net::client::{Client, Header, Options, Url};
use crate::settings::Settings;
use crate::settings::yaml::Node;

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUTS: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(5 * 60);

pub(super) struct Keys {
    pub(super) settings: Settings,
    node: Node,
    path: String,
}

impl Keys {
    pub(super) fn new(node: &Node, path: &str) -> Result<Self, Error> {
        let fields = node.as_map();
        let fields = fields.ok_or_else(|| node.error("expected a map of keys").for_key(path))?;
        // An unknown key is quoted, and `{secret:abc}` is a key.
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_');
        if let Some(field) = fields.iter().find(|field| field.key.contains(is_odd)) {
            let why = "this is not a key; is the space after a colon missing?";
            return Err(field.error(why).for_key(path));
        }
        Ok(Self {
            settings: node.settings(path),
            node: node.clone(),
            path: path.to_owned(),
        })
    }

    /// Refuses the keys that `read` does not ask for.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Self) -> Result<T, Error>) -> Result<T, Error> {
        let value = read(self)?;
        self.settings.finish().map(|()| value)
    }

    /// `key` as this map spells it: the older layout has `textTemplate` and `client_id`.
    pub(super) fn spelling(&self, key: &str) -> String {
        let fold = |key: &str| key.replace(['-', '_'], "").to_ascii_lowercase();
        let mut written = self.settings.keys().into_iter();
        (written.find(|written| fold(written) == fold(key))).unwrap_or_else(|| key.to_owned())
    }

    /// Accepts `key` and all below it, and gives it as it is in the file.
    pub(super) fn node(&self, key: &str) -> Option<&Node> {
        let key = self.spelling(key);
        // Asking is what makes a key known, also to the hint for a misspelled one.
        _ = self.settings.map(&key);
        self.node.get(&key)
    }

    pub(super) fn invalid(&self, key: &str, why: impl Display) -> Error {
        self.settings.invalid(&self.spelling(key), why)
    }

    /// Trimmed, and `None` if it is blank.
    pub(super) fn text(&self, key: &str) -> Result<Option<String>, Error> {
        let text = self.settings.text(&self.spelling(key))?.unwrap_or_default();
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    pub(super) fn required(&self, key: &str) -> Result<String, Error> {
        let text = self.text(key)?;
        text.ok_or_else(|| self.settings.missing(&self.spelling(key)))
    }

    pub(super) fn url(&self, key: &str) -> Result<Url, Error> {
        Url::parse(&self.required(key)?).map_err(|why| self.invalid(key, why))
    }

    pub(super) fn optional_url(&self, key: &str) -> Result<Option<Url>, Error> {
        self.text(key)?.map(|_| self.url(key)).transpose()
    }

    /// A list, which may be empty. One item may stand without a list.
    pub(super) fn list(&self, key: &str) -> Result<Vec<Node>, Error> {
        let list = self.node(key).map(items);
        list.ok_or_else(|| self.settings.missing(key))
    }

    pub(super) fn urls(&self, key: &str) -> Result<Vec<Url>, Error> {
        urls(&self.list(key)?, &self.path_of(key))
    }

    /// Reads each map in a list.
    pub(super) fn each<T>(
        &self,
        key: &str,
        read: impl Fn(&Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let read = |item| Self::new(item, &self.path_of(key))?.read(&read);
        self.list(key)?.iter().map(read).collect()
    }

    pub(super) fn headers(&self) -> Result<Vec<Header>, Error> {
        let Some(node) = self.node("headers").filter(|node| !node.is_null()) else {
            return Ok(Vec::new());
        };
        let path = self.path_of("headers");
        let not_a_map = || node.error("expected names and values").for_key(&path);
        let fields = node.as_map().ok_or_else(not_a_map)?.iter();
        let headers = fields.map(|field| {
            let value = field.value.as_text().ok_or_else(not_a_map)?;
            Header::new(&field.key, value).map_err(|why| field.error(why).for_key(&path))
        });
        headers.collect()
    }

    pub(super) fn timeout(&self) -> Result<Duration, Error> {
        match self.settings.duration("timeout")? {
            Some(timeout) if !TIMEOUTS.contains(&timeout) => {
                Err(self.invalid("timeout", "must be from 1 ms to 5 min"))
            }
            timeout => Ok(timeout.unwrap_or(DEFAULT_TIMEOUT)),
        }
    }

    pub(super) fn client(&self) -> Result<Client, Error> {
        let options = Options {
            proxy: self.optional_url("proxy")?,
            ..Options::read_spelled(&self.settings, self.timeout()?, |key| self.spelling(key))?
        };
        // They are read at each reload, on the checking thread, which a pipe would block.
        for (key, path) in [
            ("ca-file", &options.ca_file),
            ("client-cert-file", &options.client_cert_file),
            ("client-key-file", &options.client_key_file),
        ] {
            let metadata = path.as_ref().and_then(|path| path.metadata().ok());
            if metadata.is_some_and(|metadata| !metadata.is_file()) {
                return Err(self.invalid(key, "must be a regular file"));
            }
        }
        Client::new(&options).map_err(|bad| self.invalid(bad.key, bad.why))
    }

    fn path_of(&self, key: &str) -> String {
        format!("{}.{}", self.path, self.spelling(key))
    }
}

pub(super) fn items(node: &Node) -> Vec<Node> {
    let all = node.as_list().unwrap_or(std::slice::from_ref(node));
    all.iter().filter(|item| !item.is_null()).cloned().collect()
}

pub(super) fn urls(items: &[Node], path: &str) -> Result<Vec<Url>, Error> {
    let url = |item: &Node| {
        let text = item.as_text().ok_or_else(|| "expected a URL".to_owned());
        (text.and_then(Url::parse)).map_err(|why| item.error(why).for_key(path))
    };
    items.iter().map(url).collect()
}
