//! What alarms need to know about a metric.

use super::stock_rules::StockRules;
use super::{Aggregator, Entity, Function, Scope};
use crate::id::{Kind, SeriesId};
use crate::registry::Registry;

/// The entity of a series that a statement made. It takes a lock, so keep the answer.
pub(crate) fn entity_of(registry: &Registry, id: &SeriesId) -> Option<Entity> {
    let scope = (id.kind() == Kind::Custom).then(|| scope_of(registry, id.name()))??;
    Entity::of_series(scope, id)
}

pub(crate) fn scope_of(registry: &Registry, name: &str) -> Option<Scope> {
    describe(registry, name).map(|(scope, _)| scope)
}

pub(crate) fn function_of(registry: &Registry, name: &str) -> Option<Function> {
    describe(registry, name).map(|(_, function)| function)
}

/// Stock metrics are known before they are registered, since rules load before the first call.
fn describe(registry: &Registry, name: &str) -> Option<(Scope, Function)> {
    let aggregator = Aggregator::of(registry);
    if let Some((stream, index)) = aggregator.find(name) {
        return Some((stream.scope, stream.metrics[index].statement.function));
    }
    let stock = StockRules::__STATEMENTS.iter().find_map(|(scope, all)| {
        let statement = all.iter().find(|statement| statement.name == name)?;
        Some((*scope, statement.function))
    });
    stock.filter(|_| !aggregator.is_disabled(name))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::oal::{Call, Peer, Stock};

    #[test]
    fn every_series_leads_back_to_its_entity() {
        let registry = Registry::new();
        assert_eq!(scope_of(&registry, "endpoint_cpm"), Some(Scope::Endpoint));
        assert_eq!(scope_of(&registry, "endpoint_cmp"), None);

        let (stock, shop) = (
            Stock::register(&registry),
            Peer::service("shop").instance("a").endpoint("/"),
        );
        stock.dispatch(&Call::served(shop, Duration::ZERO));
        stock.dispatch(&Call::database(shop, "db", Duration::ZERO));
        let snapshot = registry.snapshot();
        assert_eq!(snapshot.iter().count(), 24 + 12);
        for id in snapshot.iter().map(|series| series.id()) {
            assert_eq!(
                Vec::from_iter(entity_of(&registry, id)),
                Aggregator::of(&registry).entities(id.name())
            );
        }
    }
}
