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

fn main() {
    no_labels();
    drop(already_async());
    label_leaves("");
    never_returns();
}
