//! The stock sources. Each also has the [`CallFields`] of the call that it was made from.

use std::ops::Deref;

use super::Source;
use super::call::CallFields;

/// A call that a service received.
#[derive(Debug, Source)]
#[source(__from_calls)]
pub struct Service<'a> {
    /// The service.
    #[source(service)]
    pub name: &'a str,
    /// The instance that answered.
    pub service_instance_name: Option<&'a str>,
    /// The endpoint that was called.
    pub endpoint_name: Option<&'a str>,
    #[source(inferred)]
    pub(super) inferred: bool,
    pub(super) call: &'a CallFields<'a>,
}

/// A call that an instance received.
#[derive(Debug, Source)]
#[source(__from_calls)]
pub struct ServiceInstance<'a> {
    /// The instance.
    #[source(instance)]
    pub name: &'a str,
    /// Its service.
    #[source(service)]
    pub service_name: &'a str,
    /// The endpoint that was called.
    pub endpoint_name: Option<&'a str>,
    #[source(inferred)]
    pub(super) inferred: bool,
    pub(super) call: &'a CallFields<'a>,
}

/// A call that an endpoint received.
#[derive(Debug, Source)]
#[source(__from_calls)]
pub struct Endpoint<'a> {
    /// The endpoint.
    #[source(endpoint)]
    pub name: &'a str,
    /// Its service.
    #[source(service)]
    pub service_name: &'a str,
    /// The instance that answered.
    pub service_instance_name: Option<&'a str>,
    #[source(inferred)]
    pub(super) inferred: bool,
    pub(super) call: &'a CallFields<'a>,
}

/// A call from one service to another, as either side saw it.
#[derive(Debug, Source)]
#[source(__from_calls)]
pub struct ServiceRelation<'a> {
    /// The calling service.
    #[source(service)]
    pub source_service_name: &'a str,
    /// The called service.
    #[source(dest_service)]
    pub dest_service_name: &'a str,
    /// The endpoint that was called.
    pub endpoint: Option<&'a str>,
    #[source(inferred)]
    pub(super) source_inferred: bool,
    #[source(dest_inferred)]
    pub(super) dest_inferred: bool,
    pub(super) call: &'a CallFields<'a>,
}

/// A call from one instance to another, as either side saw it.
#[derive(Debug, Source)]
#[source(__from_calls)]
pub struct ServiceInstanceRelation<'a> {
    /// The calling service.
    #[source(service)]
    pub source_service_name: &'a str,
    /// The calling instance.
    #[source(instance)]
    pub source_service_instance_name: &'a str,
    /// The called service.
    #[source(dest_service)]
    pub dest_service_name: &'a str,
    /// The called instance.
    #[source(dest_instance)]
    pub dest_service_instance_name: &'a str,
    /// The endpoint that was called.
    pub endpoint: Option<&'a str>,
    #[source(inferred)]
    pub(super) source_inferred: bool,
    #[source(dest_inferred)]
    pub(super) dest_inferred: bool,
    pub(super) call: &'a CallFields<'a>,
}

/// A call from one endpoint to another, as either side saw it.
#[derive(Debug, Source)]
#[source(__from_calls)]
pub struct EndpointRelation<'a> {
    /// The calling service.
    #[source(service)]
    pub service_name: &'a str,
    /// The calling endpoint.
    #[source(endpoint)]
    pub endpoint: &'a str,
    /// The called service.
    #[source(dest_service)]
    pub child_service_name: &'a str,
    /// The called endpoint.
    #[source(dest_endpoint)]
    pub child_endpoint: &'a str,
    /// The latency, under this source's name for it in SkyWalking.
    pub rpc_latency: std::time::Duration,
    #[source(inferred)]
    pub(super) source_inferred: bool,
    #[source(dest_inferred)]
    pub(super) dest_inferred: bool,
    pub(super) call: &'a CallFields<'a>,
}

/// A query sent to a database, which counts as a service.
#[derive(Debug, Source)]
#[source(__from_calls)]
pub struct DatabaseAccess<'a> {
    /// The database.
    #[source(service)]
    pub name: &'a str,
    #[source(inferred)]
    pub(super) inferred: bool,
    pub(super) call: &'a CallFields<'a>,
}

macro_rules! with_call_fields {
    ($($source:ident),*) => {$(
        impl<'a> Deref for $source<'a> {
            type Target = CallFields<'a>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                self.call
            }
        }
    )*};
}

with_call_fields!(
    Service,
    ServiceInstance,
    Endpoint,
    ServiceRelation,
    ServiceInstanceRelation,
    EndpointRelation,
    DatabaseAccess
);
