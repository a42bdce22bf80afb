//! Distributions with fractions, which are kept as whole numbers times a power of two.
//!
//! Buckets are the same in each power of two, so a change of scale moves them without any error.

use std::sync::Arc;

use super::Distribution;
use crate::data::{Number, bucket};

/// The binary places that fractions are recorded with. A large maximum leaves room for fewer.
pub(crate) const FRACTION_BITS: u32 = 40;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fractions {
    /// The values times two to the power of `bits`. It has no fractions of its own.
    pub(super) scaled: Distribution,
    bits: u32,
}

impl Fractions {
    /// Without the digits that are only noise of the scaling, so that 0.37 stays 0.37.
    pub(super) fn unscale(&self, scaled: f64) -> f64 {
        let value = scaled / 2_f64.powi(self.bits as i32);
        let reliable = (f64::from(self.bits) - 1.0) * std::f64::consts::LOG10_2;
        let within_ten_digits = (9.0 - value.log10().floor()).max(1.0);
        let power = 10_f64.powi(reliable.min(within_ten_digits) as i32);
        (value * power).round() / power
    }
}

impl Distribution {
    /// The values times a factor that makes them whole, and that factor, which is a power of two.
    /// Without fractions, that is this distribution and 1.
    pub fn scaled(&self) -> (&Self, f64) {
        let (scaled, bits) = self.fixed_point();
        (scaled, 2_f64.powi(bits as i32))
    }

    /// The same with the factor's exponent.
    pub(crate) fn fixed_point(&self) -> (&Self, u32) {
        let fractions = self.0.fractions.as_ref();
        fractions.map_or((self, 0), |fractions| (&fractions.scaled, fractions.bits))
    }

    /// The inverse of [`Self::fixed_point`]. `bits` is at most [`FRACTION_BITS`].
    pub(crate) fn divided(self, bits: u32) -> Self {
        if bits == 0 {
            return self;
        }
        let mut rounded = self.rescaled(bits, 0);
        Arc::make_mut(&mut rounded.0).fractions = Some(Fractions { scaled: self, bits });
        rounded
    }

    /// A figure of the [scaled](Self::scaled) values, in the unit that was recorded.
    pub(crate) fn unscale(&self, scaled: u128) -> Number {
        match &self.0.fractions {
            Some(fractions) => Number::Float(fractions.unscale(scaled as f64)),
            None => Number::Int(scaled.try_into().unwrap_or(i128::MAX)),
        }
    }

    pub(super) fn merge_fractions(&mut self, other: &Self) {
        let both = [self.fixed_point(), other.fixed_point()];
        let wanted = both[0].1.max(both[1].1);
        let room = both.map(|(scaled, bits)| bits + scaled.max().leading_zeros());
        let bits = wanted.min(room[0]).min(room[1]);
        let [mut sum, more] = both.map(|(scaled, from)| scaled.rescaled(from, bits));
        sum.merge(&more);
        *self = sum.divided(bits);
    }

    /// With another number of binary places, for which the maximum must have room.
    fn rescaled(&self, from: u32, to: u32) -> Self {
        let convert = |value: u128| match from.checked_sub(to) {
            Some(fewer) => value.saturating_add(1 << fewer >> 1) >> fewer,
            None => value.saturating_mul(1 << (to - from)),
        };
        let narrow = |value: u64| u64::try_from(convert(value.into())).unwrap_or(u64::MAX);
        let mut result = self.clone();
        let new = Arc::make_mut(&mut result.0);
        (new.sum, new.min, new.max) = (convert(new.sum), narrow(new.min), narrow(new.max));
        for (index, _) in &mut new.buckets {
            let lowest = *bucket::range((*index).into()).start();
            *index = bucket::index(narrow(lowest).clamp(new.min, new.max)) as u16;
        }
        new.buckets.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            if is_same {
                earlier.1 = earlier.1.saturating_add(later.1);
            }
            is_same
        });
        result
    }
}
