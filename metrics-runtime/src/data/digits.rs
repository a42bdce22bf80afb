//! Rounds numbers for people to read.

/// To so many digits, though whole ones are never dropped. Extremes get an exponent.
pub(crate) fn significant(value: f64, digits: i32) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    match value.abs().log10().floor() as i32 {
        exponent @ -6..20 => decimals(value, (digits - 1 - exponent).max(0) as usize),
        _ => format!("{value:.1e}"),
    }
}

pub(crate) fn decimals(value: f64, places: usize) -> String {
    let text = format!("{value:.places$}");
    if places == 0 {
        text
    } else {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}
