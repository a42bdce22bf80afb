//! The application's own objects, with attributes to read and write and operations to call.

mod operation;
mod types;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::{Arc, Weak};

pub use operation::{Arguments, Operation};
pub(super) use types::{Fault, java_type};

use super::object_name::ObjectName;
use crate::data::Datum;
use crate::sync::Lock;
use crate::{Error, Registry};

const MAX_OBJECTS: usize = 10_000;

type Setter = Box<dyn Fn(&str) -> Result<(), Fault> + Send + Sync>;

pub(super) struct Attribute {
    pub(super) name: String,
    pub(super) help: String,
    pub(super) java_type: &'static str,
    pub(super) get: Box<dyn Fn() -> Datum + Send + Sync>,
    pub(super) set: Option<Setter>,
}

/// An object that Jolokia clients and the admin page can read and steer: what an MBean is to Java.
///
/// Its closures run on the server's threads. Names and the number of parts may all be decided at
/// run time.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
/// use metertree::admin::{ManagedObject, Operation};
///
/// static LIMIT: AtomicU64 = AtomicU64::new(100);
///
/// let raise = Operation::new("raise", "Adds to the limit, and gives the old one.", |arguments| {
///     Ok(LIMIT.fetch_add(arguments.get("by")?, Relaxed))
/// });
/// let _registration = ManagedObject::new("shop:type=Cache")
///     .attribute("Policy", "What is evicted first.", || "oldest")
///     .writable("Limit", "The most entries.", || LIMIT.load(Relaxed), |limit| {
///         LIMIT.store(limit, Relaxed);
///         Ok(())
///     })
///     .operation(raise.parameter::<u64>("by"))
///     .register(metertree::Registry::global())?;
/// # Ok::<(), metertree::Error>(())
/// ```
#[must_use = "an object is served only once it is registered"]
pub struct ManagedObject {
    name: String,
    pub(super) help: String,
    pub(super) attributes: Vec<Attribute>,
    pub(super) operations: Vec<Operation>,
}

impl ManagedObject {
    /// An object with this JMX name, such as `shop:type=Cache,name=orders`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            help: String::new(),
            attributes: Vec::new(),
            operations: Vec::new(),
        }
    }

    /// Says what the object is.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    /// Adds a read-only attribute.
    pub fn attribute<T: Into<Datum> + 'static>(
        self,
        name: impl Into<String>,
        help: impl Into<String>,
        get: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        self.with_attribute(name.into(), help.into(), get, None)
    }

    /// Adds an attribute that can be written too. A value that does not parse as a `T` never
    /// reaches `set`, and an error from `set` goes back to the client.
    pub fn writable<T: Into<Datum> + FromStr<Err: Display> + 'static>(
        self,
        name: impl Into<String>,
        help: impl Into<String>,
        get: impl Fn() -> T + Send + Sync + 'static,
        set: impl Fn(T) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Self {
        let set = move |text: &str| set(types::parse(text)?).map_err(Fault::Failed);
        self.with_attribute(name.into(), help.into(), get, Some(Box::new(set)))
    }

    fn with_attribute<T: Into<Datum> + 'static>(
        mut self,
        name: String,
        help: String,
        get: impl Fn() -> T + Send + Sync + 'static,
        set: Option<Setter>,
    ) -> Self {
        self.attributes.push(Attribute {
            name,
            help,
            java_type: java_type::<T>(),
            get: Box::new(move || get().into()),
            set,
        });
        self
    }

    /// Adds an operation.
    pub fn operation(mut self, operation: Operation) -> Self {
        self.operations.push(operation);
        self
    }

    /// Serves the object from every admin reporter of `registry`, until the result is dropped.
    ///
    /// # Errors
    /// If the name is malformed, a pattern or taken, if two attributes, operations or parameters
    /// share a name, or if the registry has 10,000 objects.
    pub fn register(self, registry: &Registry) -> Result<Registration, Error> {
        let name = ObjectName::parse(&self.name).map_err(Error::new)?;
        let invalid = |why: &str| Error::new(format!("cannot register {name}: {why}"));
        if name.is_pattern() {
            return Err(invalid("`*` and `?` make it a pattern"));
        }
        ObjectName::check_domain(name.domain()).map_err(invalid)?;
        check_names(self.attributes.iter().map(|a| &a.name)).map_err(|why| invalid(&why))?;
        check_names(self.operations.iter().map(|o| &o.name)).map_err(|why| invalid(&why))?;
        for operation in &self.operations {
            if operation.name.contains('(') {
                return Err(invalid(
                    "a `(` in an operation's name would start its signature",
                ));
            }
            let parameters = operation.parameters.iter().map(|p| &p.name);
            check_names(parameters).map_err(|why| invalid(&why))?;
        }

        let objects = registry.extension::<Objects>();
        let mut by_name = objects.0.lock();
        if by_name.contains_key(&name) {
            return Err(invalid("the name is taken"));
        }
        if by_name.len() == MAX_OBJECTS {
            return Err(invalid(&format!("there are {MAX_OBJECTS} objects already")));
        }
        by_name.insert(name.clone(), Arc::new(self));
        let objects = Arc::downgrade(&objects);
        Ok(Registration { name, objects })
    }
}

fn check_names<'a>(names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = std::collections::HashSet::new();
    for name in names {
        if name.is_empty() {
            return Err("an attribute, operation or parameter has no name".to_owned());
        }
        if !seen.insert(name) {
            return Err(format!("{name:?} is given twice"));
        }
    }
    Ok(())
}

impl fmt::Debug for ManagedObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("ManagedObject");
        debug.field("name", &self.name).finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Objects(Lock<BTreeMap<ObjectName, Arc<ManagedObject>>>);

/// A copy of the list, so that no lock is held while an object's closures run.
pub(super) fn registered(registry: &Registry) -> BTreeMap<ObjectName, Arc<ManagedObject>> {
    registry.extension::<Objects>().0.lock().clone()
}

/// Keeps a [`ManagedObject`] registered. Dropping it takes the object away.
#[derive(Debug)]
#[must_use = "dropping it unregisters the object"]
pub struct Registration {
    name: ObjectName,
    objects: Weak<Objects>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(objects) = self.objects.upgrade() {
            // Dropped after the lock is released: its closures may own other registrations.
            let object = objects.0.lock().remove(&self.name);
            drop(object);
        }
    }
}
