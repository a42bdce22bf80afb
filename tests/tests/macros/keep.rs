//! The option `keep`, wherever labels can stand.

use std::net::Ipv4Addr;

use metertree::{counted, meter, metered, time, timed};

use crate::support::*;

/// The values that the slowest call of a series kept, as `key=value`.
#[track_caller]
fn kept(name: &str) -> String {
    let calls = calls(name);
    let values = calls.slowest()[0].values();
    let pairs: Vec<_> = values
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    pairs.join(" ")
}

struct Order {
    id: u64,
}

#[timed(labels(table), keep(order = order.id, table, via = "api", peer = %Ipv4Addr::LOCALHOST))]
fn load(table: &str, order: Order) -> Result<(), ()> {
    let _moved = (table, order);
    bail!(())
}

#[metered(keep(id, customer))]
async fn place(Order { id }: Order, customer: String) {
    pause().await;
}

#[test]
fn values_are_taken_from_the_arguments_and_make_no_series() {
    assert_eq!(load("user", Order { id: 7 }), Err(()));
    assert_eq!(named(here!("load")), ["{table=user}"]);
    assert_eq!(
        kept(here!("load{table=user}")),
        "order=7 table=user via=api peer=127.0.0.1"
    );
    block_on(place(Order { id: 8 }, "c-19".into()));
    assert_eq!(kept(here!("place")), "id=8 customer=c-19");
}

#[timed(keep(order = self.id()))]
impl Order {
    fn new() -> Self {
        Self { id: 3 }
    }

    fn id(&self) -> u64 {
        self.id
    }

    #[timed(keep(reason))]
    fn cancel(&self, reason: &str) {}

    #[counted]
    fn touch(&self) {}
}

#[test]
fn a_block_passes_them_on_to_the_methods_that_can_keep_them() {
    let order = Order::new();
    order.cancel("late");
    order.touch();
    assert_eq!(kept(here!("Order.cancel")), "order=3 reason=late");
    assert!(calls(here!("Order.new")).slowest().is_empty());
    assert_eq!(outcomes(here!("Order.touch")), [1, 0, 0, 0]);
}

#[test]
fn an_expression_keeps_them_too() {
    let key = 5;
    time!("keep.value", keep(key), work());
    block_on(meter!("keep.future", keep(next = key + 1), async {
        work()
    }));
    assert_eq!(
        [kept("keep.value"), kept("keep.future")],
        ["key=5", "next=6"]
    );
}
