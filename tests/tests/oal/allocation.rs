//! Once warm, dispatch allocates nothing.

use std::time::Duration;

use metertree::oal::{Aggregator, Call, Peer, RequestType, Service, Stock, oal};
use metertree_tests::allocator::{Counting, allocations};

use crate::Bench;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

oal! {
    struct OtherFunctions;
    a = from(Service.latency).sum();
    b = from(Service.latency).max();
    c = from(Service.latency).minDouble();
    d = from(Service.latency).doubleAvg();
    e = from(Service.latency).histogram(10, 300);
    f = from(Service.*).rate(status == true, name like "s%");
    g = from(Service.*).labelCount(httpResponseStatusCode);
    h = from(Service.*).labelAvg(endpointName, latency);
}

#[test]
fn a_warm_dispatch_allocates_nothing() {
    let mut bench = Bench::new();
    let stock = Stock::register(&bench.registry);
    OtherFunctions::register(&bench.registry);
    Aggregator::of(&bench.registry).set_apdex_threshold("shop", Duration::from_millis(50));
    let traffic = || {
        for number in 0..3000 {
            let shop = Peer::service("shop")
                .instance("s1")
                .endpoint(["/a", "/b", "/c"][number % 3]);
            let latency = Duration::from_millis(number as u64 * 7 % 3000);
            let served = Call::served(shop, latency)
                .success(number % 5 > 0)
                .http_status(200 + number as u16 % 4);
            stock.dispatch(&served);
            stock.dispatch(
                &served
                    .request_type(RequestType::Mq)
                    .tags(&[("transmission.latency", "4")]),
            );
            stock.dispatch(&Call::database(shop, "db:5432", latency));
        }
    };

    assert!(allocations(traffic) > 0);
    bench.minute();
    for _ in 0..3 {
        assert_eq!(allocations(traffic), 0);
        assert!(
            bench
                .minute()
                .contains(&"service_cpm{service=shop} 6000".to_owned())
        );
    }
}
