use metertree::timed;

#[timed(name = "a", name = "b")]
fn option() {}

#[timed(labels(kind = "a"), error_labels(kind))]
fn label() -> Result<(), u8> {
    Ok(())
}

fn main() {
    option();
    let _ = label();
}
