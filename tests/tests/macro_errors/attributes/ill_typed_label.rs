use metertree::timed;

struct User;

#[timed(labels(user))]
fn not_a_label(user: &User) {}

#[timed(labels(table = tabel))]
fn no_such_argument(_table: &str) {}

#[timed(error_labels(kind))]
fn not_a_result() -> Option<u8> {
    None
}

#[timed(error_labels(kind))]
fn error_is_not_a_label() -> Result<(), User> {
    Ok(())
}

#[timed(is_error = |status| *status)]
fn not_a_bool() -> u16 {
    500
}

#[timed(future)]
fn not_a_future() -> String {
    String::new()
}

fn main() {}
