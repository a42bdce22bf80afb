//! What `oal!` and `#[derive(Source)]` expand to.

pub use super::aggregator::{declare, disable};
pub use super::condition::*;
pub use super::entity::{End, name};
pub use super::function::Function;
pub use super::row::{Feed, Feeds, Row};
pub use super::stock::is_stock;
pub use super::stream::Statement;
