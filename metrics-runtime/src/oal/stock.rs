//! The fan-out from a [`Call`] to the stock sources.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::call::{Call, DetectPoint, RequestType};
use super::row::{Held, Source, Subscribers};
use super::sources::{
    DatabaseAccess, Endpoint, EndpointRelation, Service, ServiceInstance, ServiceInstanceRelation,
    ServiceRelation,
};
use super::stock_rules::StockRules;
use crate::registry::Registry;

type Of<S> = Arc<Subscribers<<S as Source>::Rules>>;

/// SkyWalking's stock metrics, fed by [`Call`]s.
///
/// A call also reaches your own statements on the stock sources, once their block is registered.
#[derive(Clone)]
pub struct Stock {
    service: Of<Service<'static>>,
    instance: Of<ServiceInstance<'static>>,
    endpoint: Of<Endpoint<'static>>,
    service_relation: Of<ServiceRelation<'static>>,
    instance_relation: Of<ServiceInstanceRelation<'static>>,
    endpoint_relation: Of<EndpointRelation<'static>>,
    database: Of<DatabaseAccess<'static>>,
}

/// The entities of calls that all have the same two peers.
#[derive(Default)]
pub(crate) struct HeldEntities {
    service: Held,
    instance: Held,
    endpoint: Held,
    service_relation: Held,
    instance_relation: Held,
    endpoint_relation: Held,
    database: Held,
}

impl Stock {
    /// Declares the stock metrics in `registry`. Doing so again gives the same ones.
    pub fn register(registry: &Registry) -> Self {
        StockRules::register(registry);
        Self {
            service: registry.extension(),
            instance: registry.extension(),
            endpoint: registry.extension(),
            service_relation: registry.extension(),
            instance_relation: registry.extension(),
            endpoint_relation: registry.extension(),
            database: registry.extension(),
        }
    }

    /// The stock metrics of the global registry, declared on first use.
    pub fn global() -> &'static Self {
        static GLOBAL: OnceLock<Stock> = OnceLock::new();
        GLOBAL.get_or_init(|| Self::register(Registry::global()))
    }

    /// Feeds `call` to every source whose entity it names.
    pub fn dispatch(&self, call: &Call<'_>) {
        self.dispatch_holding(call, None);
    }

    /// With `held`, only the first call looks its entities up, and they stay while that exists.
    pub(crate) fn dispatch_holding(&self, call: &Call<'_>, held: Option<&HeldEntities>) {
        if call.fields.detect_point == DetectPoint::Server {
            self.dispatch_callee(call, held);
        } else if call.fields.r#type == RequestType::Database {
            let Call { callee, fields, .. } = call;
            self.database.dispatch(
                held.map(|held| &held.database),
                &DatabaseAccess {
                    name: callee.service,
                    inferred: callee.inferred,
                    call: fields,
                },
            );
        }
        self.dispatch_relations(call, held);
    }

    fn dispatch_callee(
        &self,
        Call {
            callee,
            fields: call,
            ..
        }: &Call<'_>,
        held: Option<&HeldEntities>,
    ) {
        let (service_name, inferred) = (callee.service, callee.inferred);
        let (service_instance_name, endpoint_name) = (callee.instance, callee.endpoint);
        self.service.dispatch(
            held.map(|held| &held.service),
            &Service {
                name: service_name,
                service_instance_name,
                endpoint_name,
                inferred,
                call,
            },
        );
        if let Some(name) = service_instance_name {
            self.instance.dispatch(
                held.map(|held| &held.instance),
                &ServiceInstance {
                    name,
                    service_name,
                    endpoint_name,
                    inferred,
                    call,
                },
            );
        }
        if let Some(name) = endpoint_name {
            self.endpoint.dispatch(
                held.map(|held| &held.endpoint),
                &Endpoint {
                    name,
                    service_name,
                    service_instance_name,
                    inferred,
                    call,
                },
            );
        }
    }

    fn dispatch_relations(
        &self,
        Call {
            caller,
            callee,
            fields: call,
        }: &Call<'_>,
        held: Option<&HeldEntities>,
    ) {
        let (source_inferred, dest_inferred) = (caller.inferred, callee.inferred);
        self.service_relation.dispatch(
            held.map(|held| &held.service_relation),
            &ServiceRelation {
                source_service_name: caller.service,
                dest_service_name: callee.service,
                endpoint: callee.endpoint,
                source_inferred,
                dest_inferred,
                call,
            },
        );

        // The side that measured seldom knows the other's instance, so its service stands in.
        let measuring = if call.detect_point == DetectPoint::Server {
            callee
        } else {
            caller
        };
        if measuring.instance.is_some() {
            self.instance_relation.dispatch(
                held.map(|held| &held.instance_relation),
                &ServiceInstanceRelation {
                    source_service_name: caller.service,
                    source_service_instance_name: caller.instance.unwrap_or(caller.service),
                    dest_service_name: callee.service,
                    dest_service_instance_name: callee.instance.unwrap_or(callee.service),
                    endpoint: callee.endpoint,
                    source_inferred,
                    dest_inferred,
                    call,
                },
            );
        }

        if let (Some(endpoint), Some(child_endpoint)) = (caller.endpoint, callee.endpoint) {
            self.endpoint_relation.dispatch(
                held.map(|held| &held.endpoint_relation),
                &EndpointRelation {
                    service_name: caller.service,
                    endpoint,
                    child_service_name: callee.service,
                    child_endpoint,
                    rpc_latency: call.latency,
                    source_inferred,
                    dest_inferred,
                    call,
                },
            );
        }
    }
}

impl fmt::Debug for Stock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stock").finish_non_exhaustive()
    }
}

/// Whether a stock metric has this name. `disable` is checked with it at compile time.
pub const fn is_stock(name: &str) -> bool {
    let mut sources = StockRules::__STATEMENTS;
    while let [(_, statements), other_sources @ ..] = sources {
        let mut statements = *statements;
        while let [statement, others @ ..] = statements {
            if same(statement.name.as_bytes(), name.as_bytes()) {
                return true;
            }
            statements = others;
        }
        sources = other_sources;
    }
    false
}

const fn same(left: &[u8], right: &[u8]) -> bool {
    match (left, right) {
        ([], []) => true,
        ([a, left @ ..], [b, right @ ..]) => *a == *b && same(left, right),
        _ => false,
    }
}
