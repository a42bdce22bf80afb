//! Arguments, locals and temporaries are dropped in the order that they are without the attribute.

use std::cell::RefCell;

use super::measure;
use crate::support::*;

thread_local! {
    static DROPPED: RefCell<String> = const { RefCell::new(String::new()) };
}

struct Noisy(char);

impl Noisy {
    fn peek(&self) -> u8 {
        1
    }
}

impl Drop for Noisy {
    fn drop(&mut self) {
        DROPPED.with_borrow_mut(|dropped| dropped.push(self.0));
    }
}

struct Pair(Noisy, Noisy);

fn pair(first: char, second: char) -> Pair {
    Pair(Noisy(first), Noisy(second))
}

macro_rules! subject {
    ($module:ident, [$($attribute:tt)*], [$($first:tt)*], $($way:tt)*) => {
        mod $module {
            use super::*;

            struct Subject(Noisy, Noisy);

            $($attribute)*
            impl Subject {
                #[allow(clippy::too_many_arguments, unused_variables)]
                pub fn plain(self, way: u8, a: Noisy, _: Noisy, Pair(_, b): Pair, unused: Noisy, _c: Noisy, d: Noisy) -> Option<u8> {
                    $($first)*
                    let _local = Noisy('l');
                    match way {
                        0 => drop((d, self.1)),
                        1 => drop((a, b)),
                        2 => return Some(Noisy('r').peek()),
                        3 => Noisy('q').peek().checked_sub(2).map(drop)?,
                        4 => fail(),
                        _ => {}
                    }
                    Some(Noisy('t').peek() + self.0.peek())
                }

                async fn later(self, way: $($way)*, a: Noisy, b: Noisy, c: Pair, Pair(_, d): Pair, _: Noisy) -> Option<u8> {
                    $($first)*
                    let _local = Noisy('l');
                    c.1.peek();
                    pause().await;
                    match way {
                        0 => drop((b, self.1, c.0)),
                        1 => drop((a, d)),
                        2 => return Some(Noisy('r').peek()),
                        3 => Noisy('q').peek().checked_sub(2).map(drop)?,
                        4 => fail(),
                        _ => {}
                    }
                    Some(Noisy('t').peek() + self.0.peek())
                }

                fn returned(self, a: Noisy, _: Noisy) -> impl Future<Output = u8> {
                    $($first)*
                    let _local = Noisy('l');
                    async move {
                        pause().await;
                        a.peek()
                    }
                }
            }

            /// What is dropped in each scenario.
            pub fn orders() -> Vec<String> {
                let subject = || Subject(Noisy('0'), Noisy('1'));
                let later = |way| subject().later(way, Noisy('a'), Noisy('b'), pair('c', 'C'), pair('D', 'd'), Noisy('_'));
                let order = |scenario: &dyn Fn()| {
                    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(scenario));
                    DROPPED.take()
                };
                let mut orders = vec![
                    order(&|| drop(later(0))),
                    order(&|| _ = poll_once(Box::pin(later(0)).as_mut())),
                    order(&|| _ = block_on(subject().returned(Noisy('a'), Noisy('_')))),
                ];
                for way in 0..6 {
                    orders.push(order(&|| {
                        subject().plain(way, Noisy('a'), Noisy('_'), pair('B', 'b'), Noisy('u'), Noisy('c'), Noisy('d'));
                    }));
                    orders.push(order(&|| _ = block_on(later(way))));
                }
                orders
            }
        }
    };
}

subject!(unmeasured, [], [], u8);
subject!(unfolded, [#[measure]], [], u8);
// A macro in its signature keeps an `async fn` from unfolding.
subject!(in_place, [#[measure]], [], opaque!(u8));
subject!(nested, [#[measure]], [opaque!();], opaque!(u8));

#[test]
fn arguments_that_labels_borrow_keep_their_order() {
    macro_rules! order {
        ([$($attribute:tt)*], $b:ident) => {{
            $($attribute)*
            async fn subject(a: Noisy, _: Noisy, $b: Noisy, flag: &bool, c: Noisy, d: Noisy) {
                let _local = Noisy('l');
                if *flag {
                    drop(c);
                }
                pause().await;
                a.peek();
                $b.peek();
                d.peek();
            }
            let start = |flag| subject(Noisy('a'), Noisy('_'), Noisy('b'), flag, Noisy('c'), Noisy('d'));
            block_on(start(&true));
            block_on(start(&false));
            _ = poll_once(Box::pin(start(&false)).as_mut());
            DROPPED.take()
        }};
    }
    assert_eq!(order!([#[measure(labels(name = b.0))]], b), order!([], b));
}

#[test]
fn the_order_is_unchanged() {
    let expected = unmeasured::orders();
    assert!(
        expected.iter().all(|order| order.len() >= 5),
        "{expected:?}"
    );
    assert_eq!(in_place::orders(), expected);
    assert_eq!(unfolded::orders(), expected);
    assert_eq!(nested::orders(), expected);
    for module in ["in_place", "unfolded", "nested"] {
        assert_eq!(
            outcomes(here!(format!("{module}.Subject.plain"))),
            [5, 0, 1, 0]
        );
        assert_eq!(
            outcomes(here!(format!("{module}.Subject.later"))),
            [5, 0, 1, 1]
        );
    }
}
