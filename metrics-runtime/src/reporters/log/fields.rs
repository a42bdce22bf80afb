//! `format: fields`: each JSON row as one record of the program's log, with structured fields.

use std::cell::Cell;

use log::{Level, kv};

use crate::data::Row;
use crate::os::without_write_signals;
use crate::report::json::Field;
use crate::route::{Route, TARGET};
use crate::sync::fork::ForkGuard;

const MESSAGE: &str = "metertree row";

/// A field's value, in the types that both `log` and `tracing` have.
enum Scalar {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    True,
    Text(String),
}

type Fields = [(&'static str, Scalar)];

#[derive(Default)]
pub(super) struct Records {
    /// Whether the `log` logger has passed over a record's key-values.
    logger_ignores_fields: bool,
}

impl Records {
    /// Gives back as lines of JSON the rows whose fields the log would not show.
    pub(super) fn write<'a>(&mut self, rows: impl Iterator<Item = Row<'a>>) -> Vec<String> {
        let route = route();
        let is_shown = route.shows(Level::Info);
        let refused = rows.filter(|row| !(is_shown && self.emit(route, row)));
        refused.map(|row| row.to_string()).collect()
    }

    fn emit(&mut self, route: Route, row: &Row<'_>) -> bool {
        let mut fields = Vec::new();
        row.fields(&mut |key, field| fields.push((key, Scalar::of(field))));
        let _fork = ForkGuard::enter();
        without_write_signals(|| match route {
            Route::Log if !self.logger_ignores_fields => {
                self.logger_ignores_fields = !log_record(&fields);
                !self.logger_ignores_fields
            }
            #[cfg(feature = "tracing")]
            Route::Tracing => {
                events::dispatch(&fields);
                true
            }
            _ => false,
        })
    }
}

/// A subscriber comes first here, since the usual bridge from `log` to it drops key-values.
fn route() -> Route {
    #[cfg(feature = "tracing")]
    if Route::has_subscriber() {
        return Route::Tracing;
    }
    Route::current()
}

impl Scalar {
    fn of(field: Field<'_>) -> Self {
        match field {
            Field::Integer(value) => (value.try_into().map(Self::Signed))
                .or_else(|_| value.try_into().map(Self::Unsigned))
                .unwrap_or_else(|_| Self::Text(value.to_string())),
            Field::Float(value) => Self::Float(value),
            Field::True => Self::True,
            Field::Text(text) | Field::Json(text) => Self::Text(text.to_owned()),
        }
    }
}

/// Returns whether the logger looked at the fields.
fn log_record(fields: &Fields) -> bool {
    struct Watched<'a>(&'a Fields, Cell<bool>);

    impl kv::Source for Watched<'_> {
        fn visit<'a>(&'a self, visitor: &mut dyn kv::VisitSource<'a>) -> Result<(), kv::Error> {
            self.1.set(true);
            self.0.iter().try_for_each(|(key, value)| {
                let value = match value {
                    Scalar::Signed(value) => (*value).into(),
                    Scalar::Unsigned(value) => (*value).into(),
                    Scalar::Float(value) => (*value).into(),
                    Scalar::True => true.into(),
                    Scalar::Text(text) => text.as_str().into(),
                };
                visitor.visit_pair((*key).into(), value)
            })
        }
    }

    let watched = Watched(fields, Cell::new(false));
    log::logger().log(
        &log::Record::builder()
            .level(Level::Info)
            .target(TARGET)
            .args(format_args!("{MESSAGE}"))
            .key_values(&watched)
            .build(),
    );
    watched.1.get()
}

/// `tracing`'s macros need their field names in the source. Rows know them, so the call site is
/// made at run time instead.
#[cfg(feature = "tracing")]
mod events {
    use std::sync::OnceLock;

    use tracing_core::field::{FieldSet, Value};
    use tracing_core::{Callsite, Event, Interest, Kind, Level, Metadata, identify_callsite};

    use super::{Fields, MESSAGE, Scalar, TARGET};
    use crate::sync::Lock;

    struct Site(OnceLock<Metadata<'static>>);

    impl Callsite for Site {
        fn set_interest(&self, _: Interest) {}

        fn metadata(&self) -> &Metadata<'_> {
            self.0.get().expect("it is set before the site is used")
        }
    }

    pub(super) fn dispatch(fields: &Fields) {
        let metadata = metadata(fields);
        let value = |name: &str| -> Option<&dyn Value> {
            if name == "message" {
                return Some(&MESSAGE);
            }
            Some(match &fields.iter().find(|field| field.0 == name)?.1 {
                Scalar::Signed(value) => value,
                Scalar::Unsigned(value) => value,
                Scalar::Float(value) => value,
                Scalar::True => &true,
                Scalar::Text(text) => text,
            })
        };
        let values = Vec::from_iter(metadata.fields().iter().map(|field| value(field.name())));
        tracing_core::dispatcher::get_default(|subscriber| {
            if subscriber.enabled(metadata) {
                subscriber.event(&Event::new(
                    metadata,
                    &metadata.fields().value_set_all(&values),
                ));
            }
        });
    }

    /// A site with every name seen so far. Sites are never freed, but each has a name more than
    /// the last, and rows have only a few dozen.
    fn metadata(fields: &Fields) -> &'static Metadata<'static> {
        static LATEST: Lock<Option<&Metadata<'static>>> = Lock::new(None);

        let latest = *LATEST.lock();
        let is_known = |name| latest.is_some_and(|known| known.fields().field(name).is_some());
        if let Some(latest) = latest.filter(|_| fields.iter().all(|field| is_known(field.0))) {
            return latest;
        }
        let mut names = latest.map_or(vec!["message"], |known| {
            known.fields().iter().map(|field| field.name()).collect()
        });
        names.extend(
            fields
                .iter()
                .map(|field| field.0)
                .filter(|name| !is_known(name)),
        );
        let site: &'static Site = Box::leak(Box::new(Site(OnceLock::new())));
        let names = FieldSet::new(names.leak(), identify_callsite!(site));
        let metadata = site.0.get_or_init(|| {
            Metadata::new(
                MESSAGE,
                TARGET,
                Level::INFO,
                None,
                None,
                None,
                names,
                Kind::EVENT,
            )
        });
        // Outside the lock, since it calls the subscriber.
        tracing_core::callsite::register(site);
        *LATEST.lock() = Some(metadata);
        metadata
    }
}
