use std::time::Duration;

use metertree::Registry;
use metertree::tracing::MetricsLayer;
use tracing::field::Empty;
use tracing::subscriber::with_default;
use tracing::{info_span, instrument};
use tracing_subscriber::layer::SubscriberExt;

use crate::readings;

fn calls_of(work: impl FnOnce()) -> Registry {
    let registry = Registry::new();
    let layer = MetricsLayer::new()
        .instance("s1")
        .calls("shop")
        .registry(registry.clone());
    with_default(tracing_subscriber::registry().with(layer), work);
    registry
}

#[test]
fn chosen_spans_become_timers_from_creation_to_close() {
    let (chosen, all) = (Registry::new(), Registry::new());
    let subscriber = tracing_subscriber::registry()
        .with(
            MetricsLayer::new()
                .timers(|span| span.target() == "shop::db")
                .registry(chosen.clone()),
        )
        .with(MetricsLayer::new().timers(|_| true).registry(all.clone()));
    with_default(subscriber, || {
        for _ in 0..2 {
            let span = info_span!(target: "shop::db", "load");
            span.in_scope(|| drop(info_span!(target: "other", "inner")));
            std::thread::sleep(Duration::from_millis(5));
            span.in_scope(|| ());
        }
    });

    let snapshot = chosen.snapshot();
    let cost = snapshot.get("shop.db.load").unwrap().time_cost().unwrap();
    assert!(
        cost.count() == 2 && cost.min() >= Duration::from_millis(4),
        "{cost}"
    );
    assert_eq!(snapshot.iter().count(), 1);
    assert_eq!(
        all.snapshot()
            .iter()
            .map(|series| series.total().count())
            .collect::<Vec<_>>(),
        [Some(2); 2]
    );
}

#[test]
fn server_spans_are_served_calls() {
    #[instrument(fields(otel.kind = "SERVER", peer.service = "web"), err)]
    fn refund() -> Result<(), &'static str> {
        Err("no such order")
    }
    let registry = calls_of(|| {
        for status in ["200 OK", "404", "503 Service Unavailable"] {
            let span = info_span!(
                "request",
                otel.kind = "server",
                http.request.method = "GET",
                http.route = "/cart",
                http.response.status_code = Empty
            );
            span.record("http.response.status_code", status);
        }
        refund().unwrap_err();
        drop(info_span!(
            "job",
            otel.kind = "consumer",
            otel.name = "orders",
            error = false
        ));
        drop(info_span!("neither", otel.kind = "internal"));
        drop(info_span!("plain"));
    });
    assert_eq!(
        readings(&registry, "endpoint_sla"),
        [
            "endpoint_sla{service=shop,endpoint=GET:/cart} 6666",
            "endpoint_sla{service=shop,endpoint=orders} 10000",
            "endpoint_sla{service=shop,endpoint=refund} 0",
        ]
    );
    assert_eq!(
        readings(&registry, "service_instance_cpm"),
        ["service_instance_cpm{service=shop,instance=s1} 5"]
    );
    assert_eq!(
        readings(&registry, "mq_consume_count"),
        ["service_mq_consume_count{service=shop} 1"]
    );
    assert_eq!(
        readings(&registry, "service_relation_server_cpm")[1],
        "service_relation_server_cpm{service=web,dest_service=shop} 1"
    );
}

#[test]
fn client_spans_are_sent_calls_or_database_access() {
    let registry = calls_of(|| {
        drop(info_span!(
            "pay",
            otel.kind = "client",
            peer.service = "bank",
            otel.status_code = "ERROR"
        ));
        drop(info_span!(
            "query",
            otel.kind = "client",
            db.system = "postgresql",
            server.address = "db",
            server.port = 5432
        ));
    });
    assert_eq!(
        readings(&registry, "database_access_cpm"),
        ["database_access_cpm{service=db:5432,inferred=true} 1"]
    );
    assert_eq!(
        readings(&registry, "service_relation_client_call_sla"),
        [
            "service_relation_client_call_sla{service=shop,dest_service=bank} 0",
            "service_relation_client_call_sla{service=shop,dest_service=db:5432,dest_inferred=true} 10000",
        ]
    );
    assert_eq!(readings(&registry, "service_cpm"), [""; 0]);
}

#[test]
fn a_grpc_status_decides_the_outcome_under_old_and_new_names() {
    let registry = calls_of(|| {
        for code in [0, 5, 13, 14] {
            drop(info_span!(
                "call",
                otel.kind = "server",
                rpc.service = "shop.Cart",
                rpc.method = "Add",
                rpc.grpc.status_code = code
            ));
        }
        for status in ["OK", "NOT_FOUND", "NotFound", "Ok", "Unavailable"] {
            drop(info_span!(
                "call",
                otel.kind = "client",
                service.peer.name = "bank",
                rpc.system.name = "grpc",
                rpc.response.status_code = status
            ));
        }
        drop(info_span!(
            "call",
            otel.kind = "server",
            rpc.system.name = "jsonrpc",
            rpc.method = "ping",
            rpc.status_code = 2
        ));
    });
    assert_eq!(
        readings(&registry, "endpoint_sla"),
        [
            "endpoint_sla{service=shop,endpoint=ping} 10000",
            "endpoint_sla{service=shop,endpoint=shop.Cart/Add} 5000",
        ]
    );
    assert_eq!(
        readings(&registry, "service_relation_client_call_sla"),
        ["service_relation_client_call_sla{service=shop,dest_service=bank} 4000"]
    );
}
