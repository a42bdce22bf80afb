//! Series and managed objects, seen alike as MBeans.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use super::failure::Failure;
use super::metric::{self, Reading};
use crate::data::Series;
use crate::report::Context;
use crate::reporters::admin::json::from_datum;
use crate::reporters::admin::managed::{self, ManagedObject};
use crate::reporters::admin::object_name::ObjectName;
use crate::reporters::admin::view::View;

pub(super) enum Bean {
    /// Its attributes are worked out once, when first asked for.
    Metric(Series, OnceCell<Vec<Reading>>),
    Managed(Arc<ManagedObject>),
}

pub(super) type Beans = BTreeMap<ObjectName, Bean>;

pub(super) fn managed_beans(context: &Context) -> Beans {
    let objects = managed::registered(context.registry()).into_iter();
    objects
        .map(|(name, object)| (name, Bean::Managed(object)))
        .collect()
}

/// The managed objects, and each series as `domain:name=identifier` with its labels as keys.
pub(super) fn all_beans(context: &Context, domain: &str) -> Beans {
    let mut beans = managed_beans(context);
    let mut duplicates = BTreeMap::new();
    for series in View::read(context).find(None, |_| true).series {
        let mut name = ObjectName::new(domain);
        name.add("name", &context.naming().identifier(series.id()));
        (series.id().labels()).for_each(|(key, value)| name.add(key, value));
        // Scope formats can give several series one name.
        while beans.contains_key(&name) {
            let number = duplicates.entry(name.clone()).or_insert(1_usize);
            *number += 1;
            name.add("duplicate", &number.to_string());
        }
        beans.insert(name, Bean::Metric(series.clone(), OnceCell::new()));
    }
    beans
}

/// Runs the application's code, whose panic must fail one request and no more.
fn catching_panics<T>(run: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|_| Failure::failed("the object's code panicked"))
}

impl Bean {
    fn readings(&self) -> &[Reading] {
        match self {
            Self::Metric(series, readings) => readings.get_or_init(|| metric::attributes(series)),
            Self::Managed(_) => &[],
        }
    }

    fn managed_attributes(&self) -> &[managed::Attribute] {
        match self {
            Self::Metric(..) => &[],
            Self::Managed(object) => &object.attributes,
        }
    }

    fn managed_attribute(&self, name: &str) -> Option<&managed::Attribute> {
        self.managed_attributes().iter().find(|a| a.name == name)
    }

    pub(super) fn attribute_names(&self) -> Vec<&str> {
        let managed = self.managed_attributes().iter().map(|a| a.name.as_str());
        self.readings().iter().map(|r| r.0).chain(managed).collect()
    }

    pub(super) fn read(&self, attribute: &str) -> Result<Json, Failure> {
        if let Some((_, _, value)) = self.readings().iter().find(|r| r.0 == attribute) {
            return Ok(value.clone());
        }
        match self.managed_attribute(attribute) {
            Some(found) => catching_panics(|| from_datum(&(found.get)())),
            None => Err(Failure::no_attribute(format!(
                "there is no attribute {attribute:?}"
            ))),
        }
    }

    /// Gives the value that the attribute had before.
    pub(super) fn write(&self, attribute: &str, value: &str) -> Result<Json, Failure> {
        let previous = self.read(attribute)?;
        let found = self.managed_attribute(attribute);
        let set = found.and_then(|found| found.set.as_ref());
        let set =
            set.ok_or_else(|| Failure::no_attribute(format!("{attribute:?} is read-only")))?;
        catching_panics(|| set(value))??;
        Ok(previous)
    }

    pub(super) fn exec(
        &self,
        name: &ObjectName,
        signature: &str,
        arguments: Vec<String>,
    ) -> Result<Json, Failure> {
        // Operations are never overloaded, so the types in `add(long)` decide nothing.
        let wanted = signature.split('(').next().unwrap_or_default();
        let operation = match self {
            Self::Metric(..) if wanted == "objectName" && arguments.is_empty() => {
                return Ok(json!({ "objectName": name.to_string() }));
            }
            Self::Metric(..) => None,
            Self::Managed(object) => object.operations.iter().find(|o| o.name == wanted),
        };
        let operation = operation
            .ok_or_else(|| Failure::illegal(format!("there is no operation {signature:?}")))?;
        let (takes, given) = (operation.parameters.len(), arguments.len());
        if takes != given {
            let why = format!("{wanted} takes {takes} argument(s), and {given} were given");
            return Err(Failure::illegal(why));
        }
        Ok(from_datum(&catching_panics(|| operation.call(arguments))??))
    }

    /// What `list` says about it.
    pub(super) fn info(&self) -> Json {
        let mut attributes = Map::new();
        for &(name, java_type, _) in self.readings() {
            attributes.insert(
                name.into(),
                json!({ "type": java_type, "rw": false, "desc": name }),
            );
        }
        for own in self.managed_attributes() {
            let info = json!({ "type": own.java_type, "rw": own.set.is_some(), "desc": own.help });
            attributes.insert(own.name.clone(), info);
        }
        let (class, help, operations) = match self {
            Self::Metric(series, _) => (
                format!("metertree.{:?}", series.id().kind()),
                series.id().help().unwrap_or_default(),
                json!({ "objectName": {
                    "args": [], "ret": "javax.management.ObjectName", "desc": "This object's name.",
                }}),
            ),
            Self::Managed(object) => (
                "metertree.ManagedObject".to_owned(),
                object.help.as_str(),
                (object
                    .operations
                    .iter()
                    .map(|o| (&o.name, operation_info(o))))
                .collect(),
            ),
        };
        json!({ "class": class, "desc": help, "attr": attributes, "op": operations })
    }
}

fn operation_info(operation: &managed::Operation) -> Json {
    let parameters = operation.parameters.iter();
    let arguments = parameters.map(|p| json!({ "name": p.name, "type": p.java_type, "desc": "" }));
    json!({ "args": arguments.collect::<Json>(), "ret": operation.returns, "desc": operation.help })
}
