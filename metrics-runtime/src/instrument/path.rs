//! A function's path in the tree, from the compiler's name for a type declared inside it.

/// `module` is the function's `module_path!()`, and `inner_type` is one of
///
/// ```text
/// shop::db::load::Marker
/// shop::Cart<_>::total::Marker
/// <shop::Id as core::convert::From<u8>>::from::Marker
/// shop::db::<impl shop::Store for u32>::get::{{closure}}::Marker
/// ```
pub(super) fn segments(module: &str, inner_type: &str) -> Vec<String> {
    let mut parts = split_outside_brackets(inner_type, "::");
    parts.pop();
    let mut path = Vec::new();
    for part in parts {
        let inside = part
            .strip_prefix('<')
            .and_then(|rest| rest.strip_suffix('>'));
        match inside.map(|inside| (inside, inside.strip_prefix("impl "))) {
            Some((_, Some(header))) => {
                path.extend(
                    split_outside_brackets(header, " for ")
                        .into_iter()
                        .rev()
                        .map(shorten),
                );
            }
            Some((qualified, None)) => {
                path.extend(
                    module
                        .split("::")
                        .map(|name| name.trim_start_matches("r#").to_owned()),
                );
                path.extend(
                    split_outside_brackets(qualified, " as ")
                        .into_iter()
                        .map(shorten),
                );
            }
            // Closures, `async` blocks and `const _` have no name of their own.
            None if part.starts_with('{') || part == "_" => {}
            None => path.push(shorten(part)),
        }
    }
    path
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, c) in text.char_indices() {
        match c {
            '<' | '(' | '[' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

/// A type without module paths, and without arguments that are only the impl's own parameters.
fn shorten(ty: &str) -> String {
    let name_and_arguments = ty.strip_suffix('>').and_then(|ty| ty.split_once('<'));
    let (name, arguments) = match name_and_arguments {
        Some((name, arguments)) if !name.contains(['(', '[']) && !name.is_empty() => {
            (name, split_outside_brackets(arguments, ", "))
        }
        _ => return without_modules(ty),
    };
    // A concrete type is a primitive or has a path, so a bare capitalised name is a const parameter.
    let is_parameter = |argument: &&str| {
        *argument == "_"
            || argument.starts_with(char::is_uppercase) && argument.chars().all(is_word)
    };
    let arguments: Vec<_> = arguments
        .into_iter()
        .filter(|argument| !argument.starts_with('\''))
        .collect();
    if arguments.iter().all(is_parameter) {
        without_modules(name)
    } else {
        without_modules(&format!("{name}<{}>", arguments.join(", ")))
    }
}

fn without_modules(ty: &str) -> String {
    let mut short = String::new();
    for piece in ty.split_inclusive("::") {
        short.push_str(
            piece
                .strip_suffix("::")
                .map_or(piece, |piece| piece.trim_end_matches(is_word)),
        );
    }
    short
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_type_name_gives_a_path() {
        for (inner_type, expected) in [
            ("n::o::load", "n.o.load"),
            ("n::o::S<'_, _, N>::m", "n.o.S.m"),
            ("n::o::G<'_, alloc::vec::Vec<_>>::m", "n.o.G<Vec<_>>.m"),
            (
                "<n::Id as core::convert::From<u8>>::from",
                "n.o.Id.From<u8>.from",
            ),
            ("<_ as n::o::B>::b", "n.o._.B.b"),
            (
                "n::o::<impl n::Id>::x::inner::{{closure}}",
                "n.o.Id.x.inner",
            ),
            ("n::o::_::<impl n::Tr for &n::G<_>>::f", "n.o.&G.Tr.f"),
            (
                "n::o::<impl n::Tr for (_, fn(u8) -> n::A)>::f",
                "n.o.(_, fn(u8) -> A).Tr.f",
            ),
        ] {
            assert_eq!(
                segments("n::o", &format!("{inner_type}::Marker")).join("."),
                expected
            );
        }
    }

    #[test]
    fn any_text_is_survived() {
        let pieces = [
            "<", ">", "::", " as ", "impl ", " for ", "->", "(", "é", "_", "A", ", ", "'", ":",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5_000 {
            let text: String = (0..random.usize(..12))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let path = segments("m", &format!("m::f::{text}::Marker"));
            assert_eq!(path[0], "m");
        }
    }
}
