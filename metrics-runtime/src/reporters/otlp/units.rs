//! Spells units as UCUM does, which OpenTelemetry asks for.

use crate::data::Unit;

/// Those that [`Unit`] knows. Each is known to it by the first of its two spellings.
#[rustfmt::skip]
const KNOWN: &[(&str, &str)] = &[
    ("ns", "ns"), ("us", "us"), ("ms", "ms"), ("s", "s"), ("min", "min"), ("h", "h"), ("d", "d"),
    ("B", "By"), ("KiB", "KiBy"), ("MiB", "MiBy"), ("GiB", "GiBy"),
    ("kB", "kBy"), ("MB", "MBy"), ("GB", "GBy"), ("%", "%"),
];

/// Other symbols of UCUM that OpenTelemetry's conventions use.
const SYMBOLS: &str = "1 bit TiBy TBy Hz Cel K m g kg V A W J";

/// Anything else is what is being counted, which UCUM writes in braces: `rows/s` is `{rows}/s`.
pub(super) fn ucum(declared: &str) -> String {
    if declared.is_empty() || declared.contains(['{', '[']) {
        return declared.to_owned();
    }
    let term = |term: &str| {
        let unit = Unit::named(term);
        let is_it = |known: &&(&str, &str)| known.1 == term || Unit::named(known.0) == unit;
        match KNOWN.iter().find(is_it) {
            Some((_, symbol)) => (*symbol).to_owned(),
            None if SYMBOLS.split(' ').any(|symbol| symbol == term) => term.to_owned(),
            None => {
                let is_banned = |c: char| !c.is_ascii_graphic() || c == '}';
                format!("{{{}}}", term.replace(is_banned, "_"))
            }
        }
    };
    Vec::from_iter(declared.split('/').map(str::trim).map(term)).join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_ucum() {
        for (declared, expected) in [
            ("milliseconds", "ms"),
            ("µs", "us"),
            ("B", "By"),
            ("MiB/sec", "MiBy/s"),
            ("KiBy", "KiBy"),
            ("percent", "%"),
            ("open files", "{open_files}"),
            ("rows/s", "{rows}/s"),
            ("{call}", "{call}"),
            ("Cel", "Cel"),
            ("", ""),
        ] {
            assert_eq!(ucum(declared), expected);
        }
    }
}
