//! What a `Call` fans out to.

use std::time::Duration;

use metertree::oal::{Aggregator, Call, Endpoint, Peer, RequestType, Stock, oal};

use crate::Bench;

const SHOP: Peer<'_> = Peer::service("shop").instance("s1").endpoint("/cart");
const WEB: Peer<'_> = Peer::service("web").instance("w1").endpoint("/home");

fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn having(lines: &[String], text: &str) -> Vec<String> {
    lines
        .iter()
        .filter(|line| line.contains(text))
        .cloned()
        .collect()
}

#[test]
fn a_served_call_reaches_every_scope() {
    let mut bench = Bench::new();
    let stock = Stock::register(&bench.registry);
    for (latency, success) in [(100, true), (1005, true), (20, false)] {
        stock.dispatch(
            &Call::served(SHOP, millis(latency))
                .caller(WEB)
                .success(success),
        );
    }
    let lines = bench.minute();
    assert_eq!(
        having(&lines, "{service=shop}"),
        [
            "service_apdex{service=shop} 5000",
            "service_cpm{service=shop} 3",
            "service_percentile{service=shop} {p=50=100, p=75=100, p=90=1000, p=95=1000, p=99=1000}",
            "service_resp_time{service=shop} 375",
            "service_sla{service=shop} 6666",
        ]
    );
    assert_eq!(
        having(&lines, "_sla"),
        [
            "endpoint_relation_sla{service=web,endpoint=/home,dest_service=shop,dest_endpoint=/cart} 6666",
            "endpoint_sla{service=shop,endpoint=/cart} 6666",
            "service_instance_relation_server_call_sla{service=web,instance=w1,dest_service=shop,dest_instance=s1} 6666",
            "service_instance_sla{service=shop,instance=s1} 6666",
            "service_relation_server_call_sla{service=web,dest_service=shop} 6666",
            "service_sla{service=shop} 6666",
        ]
    );
    assert_eq!(lines.len(), 5 + 3 + 4 * 4);

    let name = |metric| Aggregator::of(&bench.registry).entities(metric)[0].name();
    assert_eq!(
        name("service_instance_relation_server_cpm"),
        "w1 of web to s1 of shop"
    );
    assert_eq!(
        name("endpoint_relation_cpm"),
        "/home in web to /cart in shop"
    );
}

#[test]
fn an_unknown_caller_is_the_user() {
    let mut bench = Bench::new();
    Stock::register(&bench.registry).dispatch(&Call::served(Peer::service("shop"), millis(1)));
    assert_eq!(
        having(&bench.minute(), "_cpm"),
        [
            "service_cpm{service=shop} 1",
            "service_relation_server_cpm{service=User,inferred=true,dest_service=shop} 1"
        ]
    );
}

#[test]
fn a_sent_call_counts_for_relations_and_databases_only() {
    let mut bench = Bench::new();
    let stock = Stock::register(&bench.registry);
    stock.dispatch(&Call::sent(WEB, SHOP, millis(5)));
    stock.dispatch(&Call::database(SHOP, "db:5432", millis(7)));
    assert_eq!(
        having(&bench.minute(), "_resp_time"),
        [
            "database_access_resp_time{service=db:5432,inferred=true} 7",
            "service_instance_relation_client_resp_time{service=shop,instance=s1,dest_service=db:5432,dest_instance=db:5432,dest_inferred=true} 7",
            "service_instance_relation_client_resp_time{service=web,instance=w1,dest_service=shop,dest_instance=s1} 5",
            "service_relation_client_resp_time{service=shop,dest_service=db:5432,dest_inferred=true} 7",
            "service_relation_client_resp_time{service=web,dest_service=shop} 5",
        ]
    );
}

#[test]
fn consumed_messages_have_their_own_metrics() {
    let mut bench = Bench::new();
    let stock = Stock::register(&bench.registry);
    let message = Call::served(SHOP, millis(1)).request_type(RequestType::Mq);
    stock.dispatch(&message);
    stock.dispatch(&message.tags(&[("transmission.latency", "40")]));
    stock.dispatch(&Call::served(SHOP, millis(1)).tags(&[("transmission.latency", "9000")]));
    assert_eq!(
        having(&bench.minute(), "_mq_"),
        [
            "service_mq_consume_count{service=shop} 2",
            "service_mq_consume_latency{service=shop} 40"
        ]
    );
}

#[test]
fn apdex_thresholds_go_by_name_then_default() {
    let mut bench = Bench::new();
    let (stock, aggregator) = (
        Stock::register(&bench.registry),
        Aggregator::of(&bench.registry),
    );
    aggregator.set_apdex_threshold("default", millis(100));
    aggregator.set_apdex_threshold("shop", millis(1));
    aggregator.set_apdex_threshold("shop", millis(300));
    stock.dispatch(&Call::served(SHOP, millis(300)));
    stock.dispatch(&Call::served(WEB, millis(300)));
    assert_eq!(
        having(&bench.minute(), "apdex"),
        [
            "service_apdex{service=shop} 10000",
            "service_apdex{service=web} 5000"
        ]
    );
}

oal! {
    struct Own;
    endpoint_gets_not_found = from(Endpoint.*)
        .filter(type == RequestType.HTTP)
        .filter(tags contain "http.method:GET")
        .filter(httpResponseStatusCode in [404, 410])
        .count();
    disable(service_apdex);
}

#[test]
fn a_block_adds_to_the_stock_and_disables_in_either_order() {
    let call = Call::served(SHOP, millis(1))
        .http_status(404)
        .tags(&[("http.method", "GET")]);
    for own_first in [true, false] {
        let mut bench = Bench::new();
        if !own_first {
            Stock::register(&bench.registry).dispatch(&call);
            assert_eq!(having(&bench.minute(), "apdex").len(), 1);
        }
        // Registering twice must not count twice.
        Own::register(&bench.registry);
        Own::register(&bench.registry);
        Stock::register(&bench.registry).dispatch(&call);
        Stock::register(&bench.registry).dispatch(&call.http_status(200));

        let lines = bench.minute();
        assert_eq!(
            having(&lines, "not_found"),
            ["endpoint_gets_not_found{service=shop,endpoint=/cart} 1"]
        );
        assert_eq!(
            having(&lines, "service_cpm"),
            ["service_cpm{service=shop} 2"]
        );
        assert!(
            bench
                .registry
                .snapshot()
                .find("service_apdex", &[("service", "shop")])
                .is_none()
        );
    }
}
