//! The files of the web page.

use crate::net::server::Response;

const HTML: &str = include_str!("page/index.html");
const STYLE: &str = concat!(
    include_str!("page/draw/draw.css"),
    include_str!("page/page.css")
);
const SCRIPT: &str = concat!(
    include_str!("page/draw/dom.js"),
    include_str!("page/draw/format.js"),
    include_str!("page/draw/plot.js"),
    include_str!("page/draw/distribution.js"),
    include_str!("page/draw/flame.js"),
    include_str!("page/state.js"),
    include_str!("page/server.js"),
    include_str!("page/poll.js"),
    include_str!("page/tree.js"),
    include_str!("page/calls.js"),
    include_str!("page/series.js"),
    include_str!("page/functions.js"),
    include_str!("page/objects.js"),
    include_str!("page/main.js"),
);
/// Names are untrusted, so the browser is told to turn no text into markup, and to talk to
/// nobody else.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(super) fn answer(path: &str) -> Response {
    let (content_type, content) = match path {
        "/" => ("text/html; charset=utf-8", HTML),
        "/page.css" => ("text/css; charset=utf-8", STYLE),
        "/page.js" => ("text/javascript; charset=utf-8", SCRIPT),
        _ => return Response::text(404, "the page is at /, and data under /api/ and /jolokia/"),
    };
    Response::new(200, content_type, content).with_header("Content-Security-Policy", POLICY)
}
