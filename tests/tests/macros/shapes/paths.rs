//! Each function, and each method of an annotated block, has a series of its own.

use super::measure;
use crate::support::*;

struct Id;
struct Wrapper<'a, T, const N: usize>(#[expect(dead_code)] &'a T);
struct Typed<T>(T);

trait Left {
    fn get(&self) {}
}

trait Right {
    fn get(&self);
}

mod types {
    use super::*;

    #[measure]
    pub fn r#match() {}

    #[measure]
    impl Id {
        pub fn get(&self) {}
    }

    #[measure]
    impl Left for Id {
        fn get(&self) {}
    }

    #[measure]
    impl<T> Right for T {
        fn get(&self) {}
    }

    #[measure]
    impl From<u8> for Id {
        fn from(_: u8) -> Self {
            Self
        }
    }

    #[measure]
    impl From<Vec<String>> for Id {
        fn from(_: Vec<String>) -> Self {
            Self
        }
    }

    #[measure]
    impl<T, const N: usize> Wrapper<'_, T, N> {
        pub fn get(&self) {}
    }

    #[measure]
    impl Typed<u8> {
        pub fn get(&self) {}
    }

    #[measure]
    impl Typed<i8> {
        pub fn get(&self) {}
    }
}

#[test]
fn paths_tell_types_and_traits_apart() {
    types::r#match();
    Id.get();
    Left::get(&Id);
    Right::get(&Id);
    let _ = (Id::from(1), Id::from(Vec::new()));
    Wrapper::<_, 1>(&1).get();
    Wrapper::<_, 2>(&'a').get();
    Typed(1_u8).get();
    Typed(1_i8).get();
    let expected = [
        "Id.From<Vec<String>>.from",
        "Id.From<u8>.from",
        "Id.Left.get",
        "Id.get",
        "Typed<i8>.get",
        "Typed<u8>.get",
        "Wrapper.get",
        "_.Right.get",
        "match",
    ];
    assert_eq!(named(here!("types.")), expected);
    assert_eq!(outcomes(here!("types.Wrapper.get")), [2, 0, 0, 0]);
}

struct Pool;

#[measure(labels(tier = "db"))]
impl Pool {
    const fn size() -> usize {
        4
    }

    fn take(&self) {}

    #[measure(skip)]
    fn skipped(&self) {}

    #[measure(labels(tier = "cache"))]
    fn cached(&self) {}
}

#[test]
fn a_block_leaves_out_a_const_fn_and_yields_to_a_method() {
    assert_eq!(Pool::size(), 4);
    Pool.take();
    Pool.skipped();
    Pool.cached();
    let expected = ["cached{tier=cache}", "take{tier=db}"];
    assert_eq!(named(here!("Pool.")), expected);
    for method in expected {
        assert_eq!(outcomes(here!(format!("Pool.{method}"))), [1, 0, 0, 0]);
    }
}
