use metertree::timed;

#[timed(name = load)]
fn unquoted_name() {}

#[timed("load")]
fn bare_name() {}

#[timed(name =)]
fn missing_value() {}

#[timed(name = "a" windows)]
fn missing_comma() {}

#[timed(labels(id), max_series = 0)]
fn zero_series(id: u8) -> u8 {
    id
}

#[timed(labels = "table")]
fn not_a_list() {}

#[timed(windows = "yes")]
fn not_a_switch() {}

#[timed(crate = "metertree")]
fn quoted_path() {}

#[timed(is_error = true)]
fn not_a_function() {}

#[timed(result_labels(kind = "constant"))]
fn constant_of_result() {}

fn main() {
    let _ = [unquoted_name, bare_name, missing_value, missing_comma, not_a_list];
    let _ = [not_a_switch, quoted_path, not_a_function, constant_of_result];
    zero_series(1);
}
