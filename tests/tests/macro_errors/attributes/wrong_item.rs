use metertree::{counted, metered, timed};

#[timed]
pub struct Order;

#[counted]
const fn limit() -> usize {
    4
}

trait Store {
    #[metered]
    fn load(&self);
}

#[timed(future)]
impl Store for Order {
    fn load(&self) {}
}

#[counted]
pub struct Cart;

#[metered]
pub struct Shop;

#[timed]
pub const fn floor() {}

#[metered]
pub const fn ceiling() {}

fn main() {
    let _ = [0; limit()];
    Order.load();
}
