//! Jolokia's errors, which are named after Java's exceptions.

use crate::reporters::admin::managed::Fault;

pub(super) struct Failure {
    pub(super) status: u16,
    pub(super) exception: &'static str,
    pub(super) message: String,
}

impl Failure {
    fn new(status: u16, exception: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            exception,
            message: message.into(),
        }
    }

    pub(super) fn illegal(message: impl Into<String>) -> Self {
        Self::new(400, "java.lang.IllegalArgumentException", message)
    }

    pub(super) fn forbidden(message: &str) -> Self {
        Self::new(403, "java.lang.SecurityException", message)
    }

    pub(super) fn no_object(message: String) -> Self {
        Self::new(404, "javax.management.InstanceNotFoundException", message)
    }

    pub(super) fn no_attribute(message: String) -> Self {
        Self::new(404, "javax.management.AttributeNotFoundException", message)
    }

    pub(super) fn failed(message: impl Into<String>) -> Self {
        Self::new(500, "java.lang.RuntimeException", message)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unparsable { is_number, why } if is_number => {
                Self::new(400, "java.lang.NumberFormatException", why)
            }
            Fault::Unparsable { why, .. } => Self::illegal(why),
            Fault::Failed(error) => Self::failed(error.to_string()),
        }
    }
}
