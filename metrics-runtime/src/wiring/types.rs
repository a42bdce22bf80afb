//! The reporter types that a configuration can name.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::flink;
use crate::Error;
use crate::report::Reporter;
use crate::settings::{Settings, quoted, suggestion};

type Created = Result<Box<dyn Reporter>, Error>;
type Factory = dyn Fn(&Settings) -> Created + Send + Sync;

/// A type whose Cargo feature has the same name; without a factory if that feature is off.
macro_rules! optional {
    ($name:literal, $create:path) => {{
        #[cfg(feature = $name)]
        let create: Option<&Factory> = Some(&$create);
        #[cfg(not(feature = $name))]
        let create = None;
        ($name, create)
    }};
}

const BUILT_IN: [(&str, Option<&Factory>); 9] = [
    ("log", Some(&crate::reporters::log::create)),
    optional!("csv", crate::reporters::csv::create),
    optional!("statsd", crate::reporters::statsd::create),
    optional!("graphite", crate::reporters::graphite::create),
    optional!("ganglia", crate::reporters::ganglia::create),
    optional!("datadog", crate::reporters::datadog::create),
    optional!("otlp", crate::reporters::otlp::create),
    optional!("prometheus", crate::reporters::prometheus::create),
    optional!("admin", crate::reporters::admin::create),
];

/// The keys that select a type. The first that is set decides.
pub(super) const TYPE_KEYS: [&str; 3] = ["type", "factory.class", "class"];

/// The user's own types, in front of the built-in ones.
#[derive(Default)]
pub(crate) struct Types {
    own: Vec<(String, Box<Factory>)>,
}

impl Types {
    pub(crate) fn register(&mut self, name: String, factory: Box<Factory>) {
        self.own.insert(0, (name, factory));
    }

    pub(super) fn is_own(&self, name: &str) -> bool {
        (self.own.iter()).any(|(own, _)| own.eq_ignore_ascii_case(name))
    }

    /// Creates, without opening it, the reporter that `settings` describe. Also names its type, if
    /// that is a built-in one.
    pub(super) fn create(
        &self,
        settings: &Settings,
    ) -> Result<(Box<dyn Reporter>, Option<&str>), Error> {
        let mut chosen = None;
        for key in TYPE_KEYS {
            let name = settings.parse::<String>(key)?;
            chosen = chosen.or(name.map(|name| (key, name)));
        }
        let (key, name) = chosen.ok_or_else(|| settings.missing("type"))?;
        let found = self.find(&name, key != "type");
        let (name, factory) = found.map_err(|why| settings.invalid(key, why))?;
        let created = catch_unwind(AssertUnwindSafe(|| factory(settings)));
        let reporter = created.map_err(|_| Error::new("creating the reporter panicked"))??;
        let is_built_in = self.own.iter().all(|(own, _)| own != name);
        Ok((reporter, is_built_in.then_some(name)))
    }

    fn find(&self, name: &str, is_class: bool) -> Result<(&str, &Factory), String> {
        match self
            .all()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            Some((known, Some(factory))) => Ok((known, factory)),
            Some((feature, None)) => Err(feature_is_off(feature)),
            None if is_class || name.trim_matches('.').contains('.') => {
                self.find(flink::type_of(name)?, false)
            }
            None => {
                let names: Vec<&str> = self.all().map(|(name, _)| name).collect();
                let (shown, all) = (quoted(name), names.join(", "));
                Err(format!(
                    "{shown} is not one of {all}{}",
                    suggestion(name, names)
                ))
            }
        }
    }

    fn all(&self) -> impl Iterator<Item = (&str, Option<&Factory>)> {
        let own = self
            .own
            .iter()
            .map(|(name, factory)| (name.as_str(), Some(&**factory)));
        own.chain(BUILT_IN)
    }
}

pub(super) fn feature_is_off(feature: &str) -> String {
    format!(
        "this needs the Cargo feature `{feature}` of metertree, which this program was built without"
    )
}
