//! Bodies as programs have them, each both in place and nested.

use std::error::Error;
use std::fmt::Display;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use log::info;

use super::{KIND, measure};
use crate::support::*;

type Failure = Box<dyn Error + Send + Sync>;

macro_rules! bodies {
    ($module:ident, [$($first:tt)*]) => {
        mod $module {
            use super::*;

            #[measure]
            fn setting(line: &str) -> Result<(&str, u16), Failure> {
                $($first)*
                let Some((key, value)) = line.split_once('=') else {
                    return Err("no sign".into());
                };
                let port = 'port: {
                    if value == "default" {
                        break 'port 80;
                    }
                    let digit = |c: char| -> Option<u32> {
                        if c == '_' {
                            return Some(0);
                        }
                        Some(c.to_digit(10)? + 1)
                    };
                    if value.chars().map(digit).all(|digit| digit.is_none()) {
                        break 'port 0;
                    }
                    value.parse()?
                };
                Ok((key, port))
            }

            #[measure]
            async fn inner_exits(text: &str) -> Result<u8, Failure> {
                $($first)*
                let parsed = async {
                    pause().await;
                    if text.is_empty() {
                        return Ok(0);
                    }
                    Ok::<u8, Failure>(text.parse::<u8>()? + 1)
                };
                let double = async |number: u8| Some(number.checked_mul(2)? + 1);
                Ok(double(parsed.await.unwrap_or(7)).await.ok_or("too large")?)
            }

            #[test]
            fn inner_exits_stay_inner() {
                let lines = ["a=default", "a=x", "a=8", "a", "a=99999"];
                let ports = lines.map(|line| Some(setting(line).ok()?.1));
                assert_eq!(ports, [Some(80), Some(0), Some(8), None, None]);
                assert_eq!(outcomes(here!("setting")), [3, 2, 0, 0]);
                let results = ["", "x", "200"].map(|text| block_on(inner_exits(text)).ok());
                assert_eq!(results, [Some(1), Some(15), None]);
                assert_eq!(outcomes(here!("inner_exits")), [2, 1, 0, 0]);
            }

            struct Chunks<'a, const N: usize>(&'a [u8], Arc<Mutex<u8>>);

            #[measure]
            impl<'a, const N: usize> Iterator for Chunks<'a, N> {
                type Item = &'a [u8; N];

                fn next(&mut self) -> Option<Self::Item> {
                    $($first)*
                    let (chunk, rest) = self.0.split_first_chunk()?;
                    self.0 = rest;
                    Some(chunk)
                }
            }

            impl<const N: usize> Drop for Chunks<'_, N> {
                #[measure]
                fn drop(&mut self) {
                    $($first)*
                    let Ok(mut drops) = self.1.lock() else { return };
                    *drops += 1
                }
            }

            #[test]
            fn next_and_drop() {
                let drops = Arc::new(Mutex::new(0));
                assert_eq!(Chunks::<2>(b"abcde", drops.clone()).collect::<Vec<_>>(), [b"ab", b"cd"]);
                assert_fails(|| {
                    let _unwound = Chunks::<3>(b"", drops.clone());
                    fail()
                });
                assert_eq!(*drops.lock().unwrap(), 2);
                assert_eq!(outcomes(here!("Chunks.Iterator.next")), [3, 0, 0, 0]);
                assert_eq!(outcomes(here!("Chunks.Drop.drop")), [2, 0, 0, 0]);
            }

            #[measure]
            fn slice<'a>(owned: &'a Box<[u8; 2]>, way: u8, mut rest: &'a [u8]) -> &'a [u8] {
                $($first)*
                rest = &rest[1..];
                match way {
                    0 => return &[9],
                    1 => &**owned,
                    _ => rest,
                }
            }

            #[measure]
            fn pointer(up: bool) -> fn(&str) -> &str {
                $($first)*
                if up {
                    return |text| &text[1..];
                }
                str::trim
            }

            #[measure]
            fn trimmer(width: &str) -> Result<impl Fn(&str) -> String + use<>, Failure> {
                $($first)*
                let width: usize = width.parse()?;
                Ok(move |text: &str| text[..width].to_owned())
            }

            #[measure]
            fn prefix(width: Option<usize>) -> Option<Box<dyn Fn(&str) -> &str>> {
                $($first)*
                let width = width?;
                Some(Box::new(move |text| &text[..width]))
            }

            #[measure]
            async fn shown(text: &str) -> Result<Arc<dyn Display + Send + Sync>, Failure> {
                $($first)*
                if text.is_empty() {
                    return Ok(Arc::new("nothing"));
                }
                pause().await;
                Ok(Arc::new(text.parse::<u8>()?))
            }

            #[test]
            fn results_are_coerced() {
                let owned = Box::new([1, 2]);
                assert_eq!([0, 1, 2].map(|way| slice(&owned, way, &[3, 4])), [&[9][..], &[1, 2], &[4]]);
                assert_eq!([pointer(true)("ab"), pointer(false)(" c")], ["b", "c"]);
                assert_eq!(trimmer("1").unwrap()("ab"), "a");
                assert!(trimmer("x").is_err());
                assert_eq!(outcomes(here!("trimmer")), [1, 1, 0, 0]);
                assert_eq!(prefix(Some(1)).unwrap()("ab"), "a");
                let texts = ["", "4", "x"].map(|text| Some(block_on(shown(text)).ok()?.to_string()));
                assert_eq!(texts, [Some("nothing".into()), Some("4".into()), None]);
                assert_eq!(outcomes(here!("shown")), [2, 1, 0, 0]);
            }

            #[cfg_attr(test, measure(labels(r#type)))]
            async fn r#match(r#type: String, #[cfg(not(test))] absent: Absent, #[cfg(test)] r#in: Vec<u8>) -> Result<usize, Failure> {
                $($first)*
                #[cfg(not(test))]
                absent.check().await?;
                #[cfg(not(test))]
                return Err(absent);
                #[cfg(test)]
                {
                    Ok(r#type.parse::<usize>()? + r#in.len())
                }
                #[cfg(not(test))]
                {
                    absent
                }
            }

            mod r#async {
                use super::*;

                #[allow(non_camel_case_types)]
                pub struct r#dyn;

                #[measure]
                impl r#dyn {
                    pub fn r#try(&self) {}
                }
            }

            #[test]
            fn raw_identifiers_and_conditions() {
                assert_eq!(block_on(r#match("2".into(), vec![0])).unwrap(), 3);
                assert_eq!(outcomes(here!("match{type=2}")), [1, 0, 0, 0]);
                r#async::r#dyn.r#try();
                assert_eq!(outcomes(here!("async.dyn.try")), [1, 0, 0, 0]);
            }
        }
    };
}

bodies!(in_place, []);
bodies!(nested, [info!("called");]);

#[test]
fn a_trait_passes_track_caller_on() {
    trait Located {
        #[track_caller]
        fn line(&self) -> u32;
    }

    impl Located for u8 {
        #[measure]
        fn line(&self) -> u32 {
            info!("called");
            Location::caller().line()
        }
    }

    assert_eq!(0.line(), line!());
}

#[test]
fn a_trait_passes_track_caller_on_to_what_the_body_calls() {
    #[track_caller]
    fn blamed() -> u32 {
        Location::caller().line()
    }

    trait Checked {
        #[track_caller]
        fn check(number: Self) -> Option<u32>;
    }

    impl Checked for u8 {
        #[measure]
        fn check(number: u8) -> Option<u32> {
            opaque!(number.checked_sub(1)?);
            Some(blamed())
        }
    }

    assert_eq!([u8::check(0), u8::check(1)], [None, Some(line!())]);
    assert_eq!(outcomes(here!("u8.Checked.check")), [2, 0, 0, 0]);
}

#[measure]
fn index(page: &str) -> Result<u8, Failure> {
    if page.is_empty() {
        opaque!(return Ok(0));
    }
    Ok(page.parse()?)
}

#[test]
fn a_function_called_index_is_not_taken_for_the_operator() {
    assert_eq!(index("").unwrap(), 0);
    assert_eq!(outcomes(here!("index")), [1, 0, 0, 0]);
}

#[measure]
async fn part(text: &str) -> Result<u8, Failure> {
    if text == "stall" {
        std::future::pending::<()>().await;
    }
    tokio::task::yield_now().await;
    work();
    Ok(text.parse()?)
}

#[measure]
async fn both(first: &str, second: &str) -> Result<u8, Failure> {
    let (first, second) = tokio::try_join!(part(first), part(second))?;
    Ok(first + second)
}

#[measure]
async fn hurried(first: String, second: String) -> Result<u8, Failure> {
    tokio::select! {
        biased;
        sum = both(&first, &second) => return Ok(sum? * 2),
        () = tokio::time::sleep(Duration::from_millis(5)), if second == "stall" && first != "x" => {}
    }
    bail!("too slow")
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_losers_of_select_and_try_join_are_cancelled() {
    let run = |first: &str, second: &str| tokio::spawn(hurried(first.into(), second.into()));
    assert_eq!(run("1", "2").await.unwrap().unwrap(), 6);
    KIND.assert_took(here!("hurried"), 2 * WORK);
    assert!(run("x", "stall").await.unwrap().is_err());
    assert!(run("stall", "stall").await.unwrap().is_err());
    assert_eq!(outcomes(here!("hurried")), [1, 2, 0, 0]);
    assert_eq!(outcomes(here!("both")), [1, 1, 0, 1]);
    assert_eq!(outcomes(here!("part")), [2, 1, 0, 3]);
    KIND.assert_in_flight(here!("part"), 0);
}
