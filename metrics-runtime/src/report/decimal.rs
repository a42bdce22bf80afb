//! Fixed decimals as Java prints them.

use std::fmt::{self, Display, Write};

/// Displays a number with this many decimals, rounding half up from its shortest decimal form.
///
/// Rust rounds the exact binary value, half to even: 0.125 and 2.675 become `0.12` and `2.67`,
/// where RocketMQ and Dropwizard print `0.13` and `2.68`.
pub(crate) struct Fixed(pub(crate) f64, pub(crate) usize);

impl Display for Fixed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(number, places) = *self;
        if !number.is_finite() {
            return number.fmt(out);
        }
        let shortest = number.abs().to_string();
        let (whole, fraction) = shortest.split_once('.').unwrap_or((&shortest, ""));
        let padded = fraction.bytes().chain(std::iter::repeat(b'0'));
        let mut digits: Vec<u8> = whole.bytes().chain(padded.take(places)).collect();
        if fraction
            .as_bytes()
            .get(places)
            .is_some_and(|&dropped| dropped >= b'5')
        {
            increment(&mut digits);
        }

        if number.is_sign_negative() {
            out.write_char('-')?;
        }
        let point = digits.len() - places;
        for (index, &digit) in digits.iter().enumerate() {
            if index == point {
                out.write_char('.')?;
            }
            out.write_char(digit.into())?;
        }
        Ok(())
    }
}

fn increment(digits: &mut Vec<u8>) {
    for digit in digits.iter_mut().rev() {
        if *digit < b'9' {
            *digit += 1;
            return;
        }
        *digit = b'0';
    }
    digits.insert(0, b'1');
}

#[cfg(test)]
mod tests {
    use super::Fixed;

    #[test]
    fn ties_round_away_from_zero_and_carry() {
        for (number, text) in [
            (0.0, "0.00"),
            (0.125, "0.13"),
            (1.005, "1.01"),
            (-2.675, "-2.68"),
            (99.995, "100.00"),
            (1e-9, "0.00"),
            (1e21, "1000000000000000000000.00"),
        ] {
            assert_eq!(Fixed(number, 2).to_string(), text);
        }
    }

    #[test]
    fn thousandths_round_as_integers_do() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5_000 {
            let thousandths = random.u64(..10_000_000_000);
            let hundredths = (thousandths + 5) / 10;
            assert_eq!(
                Fixed(thousandths as f64 / 1000.0, 2).to_string(),
                format!("{}.{:02}", hundredths / 100, hundredths % 100)
            );
        }
    }
}
