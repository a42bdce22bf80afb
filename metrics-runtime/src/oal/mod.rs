//! Aggregation rules in SkyWalking's Observability Analysis Language, compiled into the program.
//!
//! Derive [`Source`](macro@Source) for an event, write statements on it in [`oal!`], and
//! dispatch. Each statement gives one series for each entity, which every reporter shows.
//!
//! ```
//! use std::time::Duration;
//! use metertree::oal::{Source, oal};
//!
//! #[derive(Source)]
//! struct Checkout<'a> {
//!     #[source(service)]
//!     shop: &'a str,
//!     payment_time: Duration,
//!     paid: bool,
//! }
//!
//! oal! {
//!     checkout_time = from(Checkout.paymentTime).filter(paid == true).longAvg();
//!     checkout_sla = from(Checkout.*).percent(paid == true);
//! }
//!
//! dispatch(&Checkout { shop: "books", payment_time: Duration::from_millis(80), paid: true });
//! dispatch(&Checkout { shop: "books", payment_time: Duration::from_millis(900), paid: false });
//!
//! let snapshot = metertree::snapshot();
//! let sla = snapshot.find("checkout_sla", &[("service", "books")]).unwrap();
//! assert_eq!(sla.interval().datum().unwrap().as_f64(), Some(5000.0));
//! ```
//!
//! That block records into the global registry. One that begins with a line such as
//! `pub struct Rules;` makes that type instead, with `Rules::register(&registry)`,
//! `Rules::global()` and a `dispatch` method.
//!
//! [`Stock`] turns a [`Call`] into SkyWalking's stock metrics, and [`Aggregator`] answers for past
//! minutes, hours and days. `docs/aggregation.md` describes the language and its limits.

mod aggregate;
mod aggregator;
mod apdex;
mod call;
mod condition;
mod entity;
mod field;
mod function;
#[doc(hidden)]
pub mod generated;
mod history;
#[cfg(feature = "alarms")]
mod lookup;
mod row;
mod samples;
mod slots;
mod sources;
mod stock;
mod stock_rules;
mod stream;

pub use aggregator::Aggregator;
pub use call::{Call, CallFields, DetectPoint, Peer, RequestType};
pub use entity::{Entity, Scope};
#[cfg(feature = "alarms")]
pub(crate) use function::Function;
pub use history::Bucket;
#[cfg(feature = "alarms")]
pub(crate) use lookup::{entity_of, function_of, scope_of};
pub use metertree_macros::{Source, oal};
pub use row::Source;
pub use sources::{
    DatabaseAccess, Endpoint, EndpointRelation, Service, ServiceInstance, ServiceInstanceRelation,
    ServiceRelation,
};
#[cfg(feature = "tower")]
pub(crate) use stock::HeldEntities;
pub use stock::Stock;
