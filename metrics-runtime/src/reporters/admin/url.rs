//! Percent-encoded query strings.

use crate::net::server::Request;

/// The decoded names and values of the request's query string.
pub(super) fn parameters(request: &Request) -> impl Iterator<Item = (String, String)> {
    form_urlencoded::parse(request.query().as_bytes()).into_owned()
}
