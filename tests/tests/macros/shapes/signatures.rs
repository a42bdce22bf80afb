//! Whatever compiled without the attribute compiles with it.

use std::convert::Infallible;
use std::fmt::{Debug, Display};
use std::pin::Pin;
use std::rc::Rc;

use super::measure;
use crate::support::*;

/// Runs the same tests on bodies that are measured in place, and on bodies that are nested.
macro_rules! both_ways {
    ($($module:ident { $($first:tt)* })*) => {$(
        mod $module {
            use super::*;

            #[derive(Default)]
            pub struct Store {
                items: Vec<u8>,
                name: String,
            }

            #[measure]
            impl Store {
                fn first(&mut self) -> Result<&mut u8, ()> {
                    $($first)*
                    if self.items.is_empty() {
                        return Err(());
                    }
                    Ok(&mut self.items[0])
                }

                pub fn with(mut self, mut item: u8) -> Self {
                    $($first)*
                    item += 1;
                    self.items.push(item);
                    self
                }

                pub fn pinned(self: Pin<&mut Self>) -> &mut Vec<u8> {
                    $($first)*
                    &mut self.get_mut().items
                }

                pub fn shared(self: Rc<Self>) -> usize {
                    $($first)*
                    self.items.len()
                }

                async fn name_mut(&mut self) -> &mut str {
                    $($first)*
                    pause().await;
                    &mut self.name
                }

                pub fn into_name(self) -> String {
                    $($first)*
                    self.name
                }
            }

            #[test]
            fn receivers() {
                let mut store = Store::default().with(1);
                *store.first().unwrap() += 1;
                Pin::new(&mut store).pinned().push(4);
                assert_eq!(block_on(store.name_mut()), "");
                assert_eq!(store.items, [3, 4]);
                assert_eq!(Rc::new(store).shared(), 2);
                assert_eq!(Store::default().into_name(), "");
                for method in ["first", "with", "pinned", "shared", "name_mut", "into_name"] {
                    assert_eq!(outcomes(here!(format!("Store.{method}"))), [1, 0, 0, 0]);
                }
            }

            #[measure]
            #[allow(clippy::toplevel_ref_arg)]
            pub fn patterns<'a>(
                (a, mut b): (u8, u8),
                &[c, ..]: &[u8; 2],
                Store { items, .. }: Store,
                ref mut text: String,
                _: u8,
                #[cfg(false)] absent: Missing,
                #[expect(unused_variables)] unused: String,
                pair: &'a mut (u8, u8),
            ) -> &'a mut u8 {
                $($first)*
                b += 1;
                text.push('x');
                pair.1 = a + b + c + (items.len() + text.len()) as u8;
                &mut pair.1
            }

            #[test]
            fn parameters() {
                let mut pair = (0, 0);
                *patterns((1, 2), &[3, 9], Store::default(), String::new(), 0, String::new(), &mut pair) += 1;
                assert_eq!(pair.1, 9);
                assert_eq!(outcomes(here!("patterns")), [1, 0, 0, 0]);
            }

            #[measure]
            fn boxed(way: u8) -> Result<Box<dyn Display>, ()> {
                $($first)*
                if way == 0 {
                    return Ok(Box::new(0));
                }
                if way == 1 { Ok(Box::new("one")) } else { Ok(Box::new('2')) }
            }

            #[measure]
            async fn boxed_later(way: u8) -> Box<dyn Display> {
                $($first)*
                if way == 0 {
                    return Box::new(0);
                }
                match way {
                    1 => Box::new("one"),
                    _ => Box::new('2'),
                }
            }

            #[measure]
            pub fn coerced(text: &Rc<String>) -> &str {
                $($first)*
                text
            }

            #[test]
            fn coercions() {
                for (way, text) in [(0, "0"), (1, "one"), (2, "2")] {
                    assert_eq!(boxed(way).unwrap().to_string(), text);
                    assert_eq!(block_on(boxed_later(way)).to_string(), text);
                }
                assert_eq!(coerced(&Rc::new("a".to_owned())), "a");
                assert_eq!([outcomes(here!("boxed")), outcomes(here!("boxed_later"))], [[3, 0, 0, 0]; 2]);
            }

            #[measure]
            fn nested_opaque(text: &str) -> Result<impl Iterator<Item = impl Display>, std::num::ParseIntError> {
                $($first)*
                Ok(0..text.parse::<u8>()?)
            }

            #[measure]
            async fn nested_opaque_later(text: impl AsRef<str>) -> Result<impl Debug, ()> {
                $($first)*
                text.as_ref().parse::<u8>().map_err(drop)
            }

            #[measure]
            fn opaque_result() -> impl Debug {
                $($first)*
                "x".parse::<u8>()
            }

            #[measure]
            fn opaque_number() -> impl Debug {
                $($first)*
                1
            }

            #[measure]
            fn trimmer() -> impl Fn(&str) -> &str {
                $($first)*
                |text| text.trim()
            }

            #[measure]
            fn boxed_trimmer() -> Box<dyn Fn(&str) -> &str> {
                $($first)*
                Box::new(|text| text.trim())
            }

            #[test]
            fn opaque_types() {
                assert_eq!(nested_opaque("2").unwrap().count(), 2);
                assert!(nested_opaque("x").is_err());
                assert!(block_on(nested_opaque_later("x")).is_err());
                assert_eq!(format!("{:?}", opaque_number()), "1");
                assert!(format!("{:?}", opaque_result()).starts_with("Err"));
                assert_eq!([trimmer()(" a "), boxed_trimmer()(" a ")], ["a"; 2]);
                assert_eq!(outcomes(here!("nested_opaque")), [1, 1, 0, 0]);
                assert_eq!(outcomes(here!("nested_opaque_later")), [0, 1, 0, 0]);
                assert_eq!(outcomes(here!("opaque_result")), [0, 1, 0, 0]);
                assert_eq!(outcomes(here!("trimmer")), [1, 0, 0, 0]);
            }

            #[measure]
            fn never() -> ! {
                $($first)*
                fail()
            }

            #[measure]
            fn uninhabited() -> Infallible {
                $($first)*
                fail()
            }

            #[measure]
            #[allow(clippy::diverging_sub_expression)]
            fn unfinished() -> impl Debug {
                $($first)*
                fail()
            }

            #[measure]
            async fn forever() -> ! {
                $($first)*
                loop {
                    pause().await;
                }
            }

            #[test]
            fn diverging() {
                assert_fails(|| never());
                assert_fails(|| uninhabited());
                assert_fails(unfinished);
                assert!(poll_once(Box::pin(forever()).as_mut()).is_pending());
                for name in ["never", "uninhabited", "unfinished"] {
                    assert_eq!(outcomes(here!(name)), [0, 0, 1, 0]);
                }
                assert_eq!(outcomes(here!("forever")), [0, 0, 0, 1]);
            }

            #[measure]
            extern "C" fn exported(value: u32) -> u32 {
                #![allow(unused_mut)]
                $($first)*
                let mut sum = value + 1;
                sum
            }

            #[test]
            fn foreign_abi_and_inner_attributes() {
                assert_eq!(exported(1), 2);
                assert_eq!(outcomes(here!("exported")), [1, 0, 0, 0]);
            }
        }
    )*};
}

both_ways! {
    in_place {}
    nested { opaque!(); }
}

macro_rules! doubling {
    ($name:ident, $argument:ident, $sum:expr, $output:ty, $body:block) => {
        #[measure(labels($argument))]
        fn $name($argument: u8) -> $output {
            let __value = $body;
            $sum * 2 + __value
        }
    };
}

doubling!(doubled, value, value + 1, u8, { value });

#[test]
fn fragments_of_macro_rules_keep_their_precedence() {
    assert_eq!(doubled(2), 8);
    assert_eq!(outcomes(here!("doubled{value=2}")), [1, 0, 0, 0]);
}

mod bare {
    #![no_implicit_prelude]

    mod renamed {
        pub use ::metertree as inner;
    }

    mod metertree {}
    mod core {}
    struct Some;

    #[super::measure(crate = renamed::inner, labels(text = text.trim()), error_labels(code))]
    pub async fn parse(text: &str) -> ::std::result::Result<u8, u8> {
        let Some = Some;
        ::std::result::Result::Ok(text.parse::<u8>().map_err(|_| 7)? + 1)
    }
}

mod crowded {
    use super::*;

    /// Its methods would win over inherent ones that take a reference.
    #[allow(dead_code)]
    trait Everything: Sized {
        fn finish(self) {}
        fn end(self) {}
        fn check(self) {}
    }

    impl<T> Everything for T {}

    #[measure]
    fn named() -> std::time::Duration {
        WORK
    }

    #[measure]
    fn plain() {}

    macro_rules! namesakes {
        ($first:ident) => {
            #[measure]
            async fn twice($first: String, _spare: String) {}
        };
    }

    namesakes!(_spare);

    #[test]
    fn the_users_names_do_not_get_in_the_way() {
        assert_eq!(named(), WORK);
        plain();
        block_on(twice(String::new(), String::new()));
        assert_eq!(["named", "plain", "twice"].map(|name| outcomes(here!(name))), [[1, 0, 0, 0]; 3]);
    }
}

#[test]
fn nothing_is_needed_from_the_users_scope() {
    assert_eq!(block_on(bare::parse("x ")), Err(7));
    assert_eq!(outcomes(here!("bare.parse{text=x,code=7}")), [0, 1, 0, 0]);
}
