//! A `macro_rules!` fragment means the same under an attribute as without it.

use std::fmt::Debug;

use metertree::{time, timed};

use crate::support::*;

struct Size<const N: usize>;

#[derive(Debug)]
struct Wrapper<T>(T);

#[derive(PartialEq)]
struct Point {
    x: u8,
}

/// Defines each case bare and under each way of measuring, and expects the same of all.
macro_rules! cases {
    ($($name:ident $matcher:tt = $input:tt => [$($head:tt)*] { $($body:tt)* } $arguments:tt == $expected:expr;)*) => {$(
        #[test]
        #[allow(unused, clippy::all)]
        fn $name() {
            struct Block;
            macro_rules! define {
                ($matcher) => {
                    fn bare $($head)* { $($body)* }
                    #[timed]
                    fn untouched $($head)* { $($body)* }
                    #[timed]
                    fn rebuilt $($head)* { if false { return panic!() } $($body)* }
                    #[timed]
                    fn nested $($head)* { opaque!(); $($body)* }
                    #[timed]
                    async fn unfolded $($head)* { $($body)* }
                    fn expression $($head)* { time!("fragments.expression", { $($body)* }) }
                    #[timed]
                    impl Block {
                        fn method $($head)* { $($body)* }
                    }
                };
            }
            define!($input);
            let results = [
                bare $arguments,
                untouched $arguments,
                rebuilt $arguments,
                nested $arguments,
                block_on(unfolded $arguments),
                expression $arguments,
                Block::method $arguments,
            ];
            assert_eq!(results, [$expected; 7]);
            for function in ["untouched", "rebuilt", "nested", "unfolded", "Block.method"] {
                let name = format!("{}.{function}", stringify!($name));
                assert_eq!(outcomes(here!(name)), [1, 0, 0, 0]);
            }
        }
    )*};
}

cases! {
    length_in_the_return_type($len:expr) = (4 + 1)
        => [() -> [u8; $len * 2]] { Default::default() } () == [0; 10];
    length_in_a_parameter($len:expr) = (1 + 1)
        => [(bytes: [u8; $len * 2]) -> usize] { bytes.len() } ([0; 4]) == 4;
    length_in_a_bound($len:expr) = (1 + 1)
        => [<T>(bytes: T) -> usize where T: Into<[u8; $len * 2]>] { bytes.into().len() } ([0; 4]) == 4;
    const_argument($n:expr) = ({ 4 + 1 })
        => [(size: Size<$n>) -> u8] { let _: Size<$n> = Size::<$n>; 1 } (Size::<5>) == 1;
    operand($sum:expr) = (1 + 2)
        => [() -> [i32; 3]] { [$sum * 2, -$sum, ($sum as i32).pow(2)] } () == [6, -3, 9];
    macro_input($sum:expr) = (1 + 2)
        => [() -> bool] { format!("{}", $sum * 2) == "6" && vec![$sum * 2] == [6] } () == true;
    inner_item($sum:expr) = (1 + 2)
        => [() -> u8] { const SIX: u8 = $sum * 2; macro_rules! six { () => { $sum * 2 } } SIX + six!() } () == 12;
    condition($test:expr) = (Point { x: 1 } == Point { x: 1 })
        => [() -> u8] { if $test { 1 } else { 0 } } () == 1;
    closure($call:expr) = (|x: u8| x + 1)
        => [() -> u8] { $call(1) } () == 2;
    negative_literal($low:literal) = (-2_i8)
        => [(x: i8) -> i8] { match x { $low..=0 => $low.pow(2), _ => 0 } } (-1) == 4;
    let_statement($setup:stmt, $result:expr) = (let a = 41, a + 1)
        => [() -> u8] { $setup; $result } () == 42;
    statements_without_semicolons($a:stmt, $b:stmt, $c:stmt, $result:expr) = (let mut a = 1, a += 2, assert!(a > 2), a)
        => [() -> u8] { $a $b $c $result } () == 3;
    type_with_bounds($ty:ty) = (dyn Debug + Send)
        => [(value: &$ty) -> usize] { let same: &$ty = value; format!("{same:?}").len() } (&100) == 3;
    type_before_less_than($ty:ty) = (usize)
        => [(x: u8) -> bool] { x as $ty < 2 && <$ty>::MIN == 0 } (1) == true;
    alternatives($pattern:pat) = (1 | 2)
        => [(x: u8) -> u8] { match &x { &$pattern => match x { y @ $pattern => y, _ => 9 }, _ => 0 } } (2) == 2;
    parameter($pattern:pat, $x:ident) = ((Ok(x) | Err(x)), x)
        => [($pattern: Result<u8, u8>) -> u8] { let $pattern = Ok::<u8, u8>($x + 1); $x } (Err(1)) == 2;
    const_parameter($len:expr) = ({ N })
        => [<const N: usize>(bytes: [u8; $len]) -> usize] { bytes.len() } ([0; 2]) == 2;
    patterns_behind_a_reference($range:pat_param, $binding:pat_param, $x:ident) = (1..=5, mut x, x)
        => [(y: &u8) -> u8] { let &$binding = y; $x += 1; match y { &$range => $x, _ => 0 } } (&3) == 4;
    generic_path($path:path) = (Wrapper<u8>)
        => [($path(x): $path) -> u8] { let $path { 0: y } = $path(x + 1); y } (Wrapper(1)) == 2;
    block_item_and_meta($block:block, $item:item, $meta:meta, $vis:vis) = ({ one() }, fn one() -> u8 { 1 }, cfg(false), pub(crate))
        => [() -> u8] { $item $vis const TWO: u8 = 2; #[$meta] let TWO = 0; let x = $block; x + TWO } () == 3;
    lifetime_and_tree($life:lifetime, $sign:tt) = ('a, *)
        => [<$life>(x: &$life u8) -> u8] { $life: loop { break $life *x $sign 2 } } (&2) == 4;
}

macro_rules! whole {
    ($vis:vis $name:ident, $series:literal, $option:meta, $key:ident = $sum:expr, $test:expr, $most:expr, $home:path, $body:block) => {
        #[timed(name = $series, $option, labels($key = $sum * 2), is_error = $test, max_series = $most, crate = $home)]
        #[doc = $series]
        $vis fn $name() -> u8 $body
    };
}

whole!(pub measured, "fragments.options", windows, size = 1 + 2, |x| *x == 7, 5, ::metertree, { 7 });

macro_rules! annotate {
    ($item:item) => {
        #[timed]
        $item
    };
}

annotate!(
    fn passed() -> u8 {
        1
    }
);

#[test]
fn options_bodies_and_whole_items() {
    assert_eq!((measured(), passed()), (7, 1));
    assert_eq!(outcomes("fragments.options{size=6}"), [0, 1, 0, 0]);
    assert_eq!(outcomes(here!("passed")), [1, 0, 0, 0]);
}
