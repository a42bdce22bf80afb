use metertree::timed;

#[timed(max_series = 10)]
fn no_labels() {}

#[timed(future)]
async fn already_async() {}

#[timed(is_error = |_| true)]
fn never_returns() -> ! {
    panic!()
}

#[timed(labels(number = text.parse::<u8>().ok()?))]
fn label_leaves(text: &str) -> Option<&str> {
    Some(text)
}

#[metertree::counted(keep(order))]
fn no_duration(order: u8) -> u8 {
    order
}

#[timed(expire_after = std::time::Duration::ZERO)]
fn nothing_to_expire() {}

#[timed(name = %"load")]
fn not_a_label() {}

fn main() {
    no_duration(1);
    nothing_to_expire();
    not_a_label();
    no_labels();
    drop(already_async());
    label_leaves("");
    never_returns();
}
