use metertree::{count, timed};

#[timed(name = "db..load")]
fn empty_segment() {}

#[timed(name = "db\nload")]
fn control_character() {}

#[timed(labels(größe = 1))]
fn label_key() {}

fn main() {
    let _ = [empty_segment, control_character, label_key];
    count!("", ());
    count!(empty_segment());
}
