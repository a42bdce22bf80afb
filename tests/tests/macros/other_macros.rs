//! Beside macros that move or copy a function.

use cached::proc_macro::cached;
use log::debug;
use metertree::timed;

use crate::support::*;

#[timed]
#[cached]
fn quiet(n: u8, _tenant: u8) -> u8 {
    n
}

#[timed]
#[cached]
fn chatty(n: u8, _tenant: u8) -> u8 {
    debug!("miss");
    n
}

#[cached]
#[timed]
fn outside(n: u8, _tenant: u8) -> u8 {
    debug!("miss");
    n
}

#[test]
fn the_order_of_attributes_decides_what_is_measured_and_the_body_does_not() {
    for _ in 0..10 {
        assert_eq!([quiet(1, 1), chatty(1, 1), outside(1, 1)], [1; 3]);
    }
    let counts = ["quiet", "chatty", "outside"].map(|name| calls(here!(name)).count());
    assert_eq!(counts, [1, 1, 10]);
}

macro_rules! mocked {
    ($module:ident, $this:ident, [$($block:tt)*], [$($method:tt)*]) => {
        #[allow(dead_code, reason = "a mock has more methods than one test needs")]
        mod $module {
            use super::*;

            pub struct Db(u8);

            $($block)*
            impl Db {
                $($method)*
                pub fn get(&$this) -> u8 {
                    $this.0
                }
            }

            #[test]
            fn only_the_real_method_is_measured() {
                let mut mock = MockDb::new();
                mock.expect_get().return_const(2);
                assert_eq!((Db(1).get(), mock.get()), (1, 2));
                assert_eq!(named(here!("")), ["Db.get{id=1}"]);
            }
        }
    };
}

use metertree::timed as instrument;

mocked!(mock_first, self, [#[mockall::automock] #[timed(labels(id = self.0))]], []);
mocked!(mock_last, self, [#[timed(labels(id = self.0))] #[mockall::automock]], []);
mocked!(mock_in_tests, self, [#[cfg_attr(test, mockall::automock)] #[timed(labels(id = self.0))]], []);
mocked!(mock_of_a_method, self, [#[mockall::automock]], [#[instrument(labels(id = self.0))]]);

pub trait Store {
    fn load(&self) -> u8;
}

pub struct Disk(u8);

#[timed(labels(id = self.0))]
#[mockall::automock]
impl Store for Disk {
    fn load(&self) -> u8 {
        self.0
    }
}

#[test]
fn a_mocked_trait_impl_is_measured() {
    let mut mock = MockDisk::new();
    mock.expect_load().return_const(2);
    assert_eq!((Disk(1).load(), mock.load()), (1, 2));
    assert_eq!(outcomes(here!("Disk.Store.load{id=1}")), [1, 0, 0, 0]);
}
