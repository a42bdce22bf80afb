//! OAL's Java spellings, turned into Rust's.

use syn::Ident;
use syn::ext::IdentExt;

use crate::case::with_underscores;

/// `httpResponseStatusCode` is the field `http_response_status_code`, and `type` is `r#type`.
pub(super) fn field(written: &Ident) -> syn::Result<Ident> {
    let name = snake_case(&written.unraw().to_string());
    if matches!(name.as_str(), "_" | "self" | "super" | "crate") {
        return Err(syn::Error::new(
            written.span(),
            "expected the name of a field",
        ));
    }
    // `gen` is reserved from edition 2024 on, and syn does not know the user's edition.
    let keyword = name == "gen" || syn::parse_str::<Ident>(&name).is_err();
    Ok(if keyword {
        Ident::new_raw(&name, written.span())
    } else {
        Ident::new(&name, written.span())
    })
}

/// `HTTP` is the variant `Http`. A name that is already a Rust variant's stays as it is.
pub(super) fn variant(written: &Ident) -> Ident {
    let name = upper_camel_case(&written.unraw().to_string());
    syn::parse_str::<Ident>(&name)
        .map_or_else(|_| written.clone(), |_| Ident::new(&name, written.span()))
}

fn snake_case(name: &str) -> String {
    let words = with_underscores(name);
    words.chars().flat_map(char::to_lowercase).collect()
}

fn upper_camel_case(name: &str) -> String {
    if name.starts_with(char::is_uppercase)
        && name.contains(char::is_lowercase)
        && !name.contains('_')
    {
        return name.to_owned();
    }
    let mut camel = String::new();
    for word in name.split('_') {
        let mut letters = word.chars();
        camel.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        camel.extend(letters.flat_map(char::to_lowercase));
    }
    camel
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_become_snake_case() {
        for (java, rust) in [
            ("latency", "latency"),
            ("httpResponseStatusCode", "http_response_status_code"),
            ("requestURL", "request_url"),
            ("baseURLLength", "base_url_length"),
            ("attr0", "attr0"),
            ("already_snake", "already_snake"),
        ] {
            assert_eq!(snake_case(java), rust);
        }
    }

    #[test]
    fn variants_become_upper_camel_case() {
        for (java, rust) in [
            ("HTTP", "Http"),
            ("gRPC", "Grpc"),
            ("NOT_FOUND", "NotFound"),
            ("GenAI", "GenAI"),
        ] {
            assert_eq!(upper_camel_case(java), rust);
        }
    }
}
