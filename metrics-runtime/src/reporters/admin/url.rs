//! Percent-encoded paths and query strings.

use crate::net::server::Request;

/// Decodes `%XX`. A stray `%` stays, and bytes that are not UTF-8 become U+FFFD.
pub(super) fn decode(text: &str) -> String {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let [first, after @ ..] = rest {
        rest = after;
        if let (b'%', [high, low, after @ ..]) = (first, after)
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            bytes.push((high * 16 + low) as u8);
            rest = after;
        } else {
            bytes.push(*first);
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The decoded names and values of the request's query string.
pub(super) fn parameters(request: &Request) -> impl Iterator<Item = (String, String)> {
    let pairs = request.query().split('&').filter(|pair| !pair.is_empty());
    pairs.map(|pair| {
        let pair = pair.replace('+', " ");
        let (name, value) = pair.split_once('=').unwrap_or((&pair, ""));
        (decode(name), decode(value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_escapes_stay_as_they_are() {
        assert_eq!(decode("a%20%C3%a9%zz%+1%4"), "a é%zz%+1%4");
        assert_eq!(decode("%ff%é"), "\u{fffd}%é");
    }
}
