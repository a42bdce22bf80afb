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

#[timed(skip)]
impl Store for Order {
    fn load(&self) {}
}

fn main() {
    let _ = [0; limit()];
    Order.load();
}
