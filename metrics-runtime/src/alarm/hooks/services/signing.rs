//! Signatures, and ids that stay the same when a request is repeated.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::{digest, hmac};

/// HMAC-SHA256 in Base64.
pub(super) fn sign(key: &str, data: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes());
    STANDARD.encode(hmac::sign(&key, data.as_bytes()))
}

/// A UUID (version 8) that depends only on `parts`.
pub(super) fn id_of(parts: &[&str]) -> String {
    let mut context = digest::Context::new(&digest::SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part.as_bytes());
    }
    let digest = context.finish();
    let start = std::array::from_fn(|index| digest.as_ref()[index]);
    uuid::Builder::from_custom_bytes(start)
        .as_uuid()
        .to_string()
}
