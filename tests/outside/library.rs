//! A library without `std` that is measured only if its feature `metertree` is on.

#![no_std]
#![deny(warnings)]

use core::num::ParseIntError;

#[cfg_attr(feature = "metertree", derive(metertree::Label))]
pub enum Base {
    Decimal,
    Hex,
}

#[cfg_attr(feature = "metertree", metertree::timed(labels(base)))]
pub fn parse(text: &str, base: &Base) -> Result<u32, ParseIntError> {
    let radix = if matches!(base, Base::Hex) { 16 } else { 10 };
    u32::from_str_radix(text, radix)
}

pub struct Parser;

#[cfg_attr(feature = "metertree", metertree::metered)]
impl Parser {
    pub async fn double(&self, text: &str) -> Result<u32, ParseIntError> {
        Ok(parse(text, &Base::Decimal)? * 2)
    }
}

#[cfg(feature = "metertree")]
#[derive(metertree::Metrics)]
#[metrics(group = "parser")]
pub struct ParserMetrics {
    pub bytes: metertree::Counter,
    #[metric(labels(base))]
    pub digits: metertree::Family<metertree::Histogram>,
}
