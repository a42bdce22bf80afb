//! An attribute on a trait or on an inline module.

use metertree::{counted, timed};

use crate::support::*;

#[timed(labels(tier = "db"), error_labels(code))]
mod parser {
    #![allow(clippy::unused_self)]

    use metertree::{counted, timed};

    pub const fn limit() -> u8 {
        9
    }

    pub fn parse(digit: u8) -> Result<u8, u8> {
        fn helper() {}
        helper();
        if digit > limit() { Err(7) } else { Ok(digit) }
    }

    #[timed(skip)]
    pub fn skipped() {}

    pub struct Cursor;

    impl Cursor {
        pub async fn advance(&self) {}
    }

    #[counted(labels(tier = "cache"))]
    impl Cursor {
        pub fn peek(&self) {}

        #[timed(labels(own = true))]
        pub fn seek(&self) {}
    }

    pub trait Visit {
        fn required(&self);

        fn provided(&self) {}
    }

    impl Visit for Cursor {
        fn required(&self) {}
    }

    pub mod lexer {
        pub fn next() {}
    }

    #[timed(skip)]
    pub mod quiet {
        pub fn hidden() {}

        #[metertree::timed]
        pub fn shown() {}
    }
}

#[test]
fn a_module_measures_all_that_is_in_it() {
    use parser::*;

    assert_eq!((parse(10), const { limit() }), (Err(7), 9));
    block_on(Cursor.advance());
    let methods = [Cursor::peek, Cursor::seek, Visit::required, Visit::provided];
    methods.iter().for_each(|method| method(&Cursor));
    let functions = [skipped, lexer::next, quiet::hidden, quiet::shown];
    functions.iter().for_each(|function| function());
    let expected = [
        ("Cursor.Visit.required{tier=db}", 1, true),
        ("Cursor.advance{tier=db}", 1, true),
        ("Cursor.peek{tier=cache}", 1, false),
        ("Cursor.seek{own=true,tier=cache}", 1, true),
        ("Visit.provided{tier=db}", 1, true),
        ("lexer.next{tier=db}", 1, true),
        ("parse{tier=db,code=7}", 1, true),
        ("parse{tier=db,code=none}", 0, false),
        ("quiet.shown{tier=db}", 1, true),
    ];
    assert_eq!(named(here!("parser.")), expected.map(|(name, ..)| name));
    for (name, count, is_timed) in expected {
        let calls = calls(here!(format!("parser.{name}")));
        assert_eq!(
            (calls.count(), calls.durations().is_some()),
            (count, is_timed),
            "{name}"
        );
    }
}

#[counted(name = "modules.prefixed")]
mod prefixed {
    pub struct Id;

    pub fn new() {}

    impl From<u8> for Id {
        fn from(_: u8) -> Self {
            Self
        }
    }

    pub mod inner {
        impl super::Id {
            pub fn get(&self) {}
        }
    }
}

#[test]
fn a_modules_name_goes_before_the_path_within_it() {
    prefixed::new();
    prefixed::Id::from(1).get();
    assert_eq!(
        named("modules.prefixed."),
        ["Id.From<u8>.from", "inner.Id.get", "new"]
    );
}

#[timed(labels(store = self.name()))]
#[async_trait::async_trait]
trait Store: Sync {
    fn name(&self) -> &str;

    async fn load(&self) -> Result<(), ()> {
        pause().await;
        Err(())
    }
}

impl Store for u8 {
    fn name(&self) -> &str {
        "disk"
    }
}

#[test]
fn a_trait_measures_its_default_methods() {
    assert_eq!(block_on((&1_u8 as &dyn Store).load()), Err(()));
    assert_eq!(named(here!("Store.")), ["load{store=disk}"]);
    assert_eq!(outcomes(here!("Store.load{store=disk}")), [0, 1, 0, 0]);
}

#[counted(name = "modules.first")]
#[timed(name = "modules.second")]
mod stacked {
    pub fn run() {}
}

#[test]
fn two_attributes_on_one_block_stack() {
    stacked::run();
    let both = ["modules.first.run", "modules.second.run"].map(outcomes);
    assert_eq!(both, [[1, 0, 0, 0]; 2]);
}
