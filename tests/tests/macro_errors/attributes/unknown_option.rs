use metertree::{counted, metered, time, timed};

#[timed(nmae = "load")]
fn mistyped() {}

#[counted(buckets = 10)]
fn invented() {}

struct Store;

#[metered(label(table = "user"))]
impl Store {
    fn first() {}
    fn second() {}
}

fn main() {
    mistyped();
    invented();
    Store::first();
    Store::second();
    let _: u8 = time!("sum", window, 1 + 1);
}
