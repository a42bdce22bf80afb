//! Something that a managed object can be asked to do.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::types::{self, Fault, java_type};
use crate::Error;
use crate::data::Datum;

pub(in crate::reporters::admin) struct Parameter {
    pub(in crate::reporters::admin) name: String,
    pub(in crate::reporters::admin) java_type: &'static str,
    check: fn(&str) -> Result<(), Fault>,
}

type Run = Box<dyn Fn(&Arguments) -> Result<Datum, Error> + Send + Sync>;

/// An operation of a [`ManagedObject`](super::ManagedObject), which has an example.
#[must_use]
pub struct Operation {
    pub(in crate::reporters::admin) name: String,
    pub(in crate::reporters::admin) help: String,
    pub(in crate::reporters::admin) parameters: Vec<Parameter>,
    pub(in crate::reporters::admin) returns: &'static str,
    run: Run,
}

impl Operation {
    /// An operation without parameters. What `run` returns goes back to the client.
    pub fn new<T: Into<Datum> + 'static>(
        name: impl Into<String>,
        help: impl Into<String>,
        run: impl Fn(&Arguments) -> Result<T, Error> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            help: help.into(),
            parameters: Vec::new(),
            returns: java_type::<T>(),
            run: Box::new(move |arguments| run(arguments).map(Into::into)),
        }
    }

    /// Adds the next parameter. The operation runs only if its argument parses as a `T`.
    pub fn parameter<T: FromStr<Err: Display> + 'static>(
        mut self,
        name: impl Into<String>,
    ) -> Self {
        self.parameters.push(Parameter {
            name: name.into(),
            java_type: java_type::<T>(),
            check: |text| types::parse::<T>(text).map(drop),
        });
        self
    }

    /// `values` has one text for each parameter.
    pub(in crate::reporters::admin) fn call(&self, values: Vec<String>) -> Result<Datum, Fault> {
        let mut arguments = Vec::new();
        for (parameter, value) in self.parameters.iter().zip(values) {
            if let Err(mut fault) = (parameter.check)(&value) {
                if let Fault::Unparsable { why, .. } = &mut fault {
                    *why = format!("{}: {why}", parameter.name);
                }
                return Err(fault);
            }
            arguments.push((parameter.name.clone(), value));
        }
        (self.run)(&Arguments(arguments)).map_err(Fault::Failed)
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("Operation");
        debug.field("name", &self.name).finish_non_exhaustive()
    }
}

/// The arguments of one call of an [`Operation`].
pub struct Arguments(Vec<(String, String)>);

impl Arguments {
    /// The argument for the parameter of this name.
    ///
    /// # Errors
    /// If there is no such parameter, or it was declared with a type that accepts more than `T`.
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Error> {
        let found = self.0.iter().find(|(parameter, _)| parameter == name);
        let (_, text) =
            found.ok_or_else(|| Error::new(format!("no parameter is named {name:?}")))?;
        (text.parse()).map_err(|why| Error::new(format!("{name} is not valid: {why}")))
    }
}

/// Shows no values, because any of them may be a secret.
impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments").finish_non_exhaustive()
    }
}
