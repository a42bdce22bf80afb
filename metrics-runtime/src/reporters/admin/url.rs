//! Percent-encoded paths and query strings.

use percent_encoding::percent_decode_str;

use crate::net::server::Request;

/// Decodes `%XX`. A stray `%` stays, and bytes that are not UTF-8 become U+FFFD.
pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The decoded names and values of the request's query string.
pub(super) fn parameters(request: &Request) -> impl Iterator<Item = (String, String)> {
    form_urlencoded::parse(request.query().as_bytes()).into_owned()
}
