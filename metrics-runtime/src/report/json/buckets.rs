//! The field `buckets`: a distribution's counts as a short string.
//!
//! Commas separate runs of neighbouring buckets. A run is a list of numbers in the Base64 VLQ of
//! source maps: how many empty buckets come before it, then for each of its buckets how the count
//! differs from the previous one. Neighbours hold similar counts, so most take one or two digits.

#[cfg(feature = "read")]
use crate::data::bucket;

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/// A digit holds five bits of a number, lowest first. The sixth says that more follow.
const BITS: u32 = 5;
const MORE: u8 = 1 << BITS;

/// Takes the index and count of each bucket in use, in order.
pub(super) fn encode(buckets: impl IntoIterator<Item = (usize, u64)>) -> String {
    let mut text = String::new();
    let (mut next, mut previous) = (0, 0);
    for (index, count) in buckets {
        if text.is_empty() || index > next {
            if !text.is_empty() {
                text.push(',');
            }
            push_number(&mut text, (index - next) as i128);
        }
        push_number(&mut text, i128::from(count) - previous);
        (next, previous) = (index + 1, count.into());
    }
    text
}

fn push_number(text: &mut String, number: i128) {
    let mut bits = number.unsigned_abs() << 1 | u128::from(number < 0);
    loop {
        let digit = bits as u8 % MORE;
        bits >>= BITS;
        let more = if bits == 0 { 0 } else { MORE };
        text.push(DIGITS[usize::from(digit | more)].into());
        if bits == 0 {
            return;
        }
    }
}

/// The index and count of each bucket, or none if the text is not such an encoding.
#[cfg(feature = "read")]
pub(super) fn decode(text: &str) -> Option<Vec<(u16, u64)>> {
    let end = bucket::index(u64::MAX) + 1;
    let mut buckets = Vec::with_capacity(text.len().min(end));
    let (mut index, mut count) = (0_usize, 0_u64);
    let mut bytes = text.bytes();
    let mut first = b',';
    loop {
        if first == b',' {
            let gap = number(bytes.next()?, &mut bytes)?;
            index = index.saturating_add(gap.try_into().ok()?);
            first = bytes.next()?;
        }
        count = (i128::from(count) + number(first, &mut bytes)?)
            .try_into()
            .ok()?;
        if count == 0 || index >= end {
            return None;
        }
        buckets.push((index as u16, count));
        index += 1;
        match bytes.next() {
            Some(next) => first = next,
            None => return Some(buckets),
        }
    }
}

/// The number that begins with the digit `first`.
#[cfg(feature = "read")]
#[inline(always)]
fn number(first: u8, rest: &mut impl Iterator<Item = u8>) -> Option<i128> {
    const INVALID: u8 = u8::MAX;
    const VALUES: [u8; 256] = {
        let (mut values, mut at) = ([INVALID; 256], 0);
        while at < DIGITS.len() {
            values[DIGITS[at] as usize] = at as u8;
            at += 1;
        }
        values
    };

    let mut digit = VALUES[usize::from(first)];
    // All ones if it is negative. That needs no branch, which no processor could predict.
    let sign = -i128::from(digit & 1);
    let (mut size, mut shift) = (u64::from(digit % MORE) >> 1, BITS - 1);
    while digit >= MORE {
        if digit == INVALID || shift >= u64::BITS {
            return None;
        }
        digit = VALUES[usize::from(rest.next()?)];
        size |= u64::from(digit % MORE) << shift;
        shift += BITS;
    }
    Some((i128::from(size) ^ sign) - sign)
}

#[cfg(all(test, feature = "read"))]
mod tests {
    use super::*;

    fn encoded(buckets: &[(u16, u64)]) -> String {
        encode(buckets.iter().map(|&(index, count)| (index.into(), count)))
    }

    #[test]
    fn numbers_are_those_of_source_maps() {
        assert_eq!(
            encoded(&[(16, 1), (17, 124), (18, 123), (20, 123)]),
            "gBC2HD,CA"
        );
    }

    #[test]
    fn decoding_undoes_encoding() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let share = random.f32();
            let buckets: Vec<_> = (0..=bucket::index(u64::MAX) as u16)
                .filter_map(|index| {
                    let count = (random.u64(..) >> random.u32(..64)).max(1);
                    (index == 700 || random.f32() < share * share).then_some((index, count))
                })
                .collect();
            assert_eq!(decode(&encoded(&buckets)), Some(buckets));
        }
        let extremes = [(0, u64::MAX), (1, 1)];
        assert_eq!(decode(&encoded(&extremes)).unwrap(), extremes);
    }

    #[test]
    fn other_text_is_refused() {
        let beyond_the_last = encode([(bucket::index(u64::MAX) + 1, 1)]);
        let too_large = format!("A{}C", "g".repeat(13));
        for text in ["", ",", "AC,", "A!", "Ag", "AA", "AD", "DC", "ACD", "Aé"] {
            assert_eq!(decode(text), None, "{text}");
        }
        assert_eq!((decode(&beyond_the_last), decode(&too_large)), (None, None));
    }

    #[test]
    fn two_powers_of_ten_take_under_1500_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        for events in [1e2, 1e3, 1e4, 1e6, 1e8] {
            let buckets = (bucket::index(1_000_000)..=bucket::index(100_000_000)).map(|index| {
                let range = bucket::range(index);
                let mean = events * (*range.end() as f64 / *range.start() as f64).log10() / 2.0;
                let noise = (random.f64() - 0.5) * 4.0 * mean.sqrt();
                (index, (mean + noise).round() as u64)
            });
            let bytes = encode(buckets.filter(|bucket| bucket.1 > 0)).len();
            assert!((100..1500).contains(&bytes), "{bytes} for {events}");
        }
    }
}
