//! The JSON form of a [`Row`](crate::data::Row). Users store these lines: never change or remove a
//! field, only add.

mod buckets;
#[cfg(feature = "read")]
mod cursor;
#[cfg(feature = "read")]
mod find;
#[cfg(feature = "read")]
mod nested;
#[cfg(feature = "read")]
mod read;
#[cfg(feature = "read")]
mod reading;
mod syntax;
mod write;

pub(crate) use write::Field;

const VERSION: u64 = 1;
