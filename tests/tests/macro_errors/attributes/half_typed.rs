struct Order {
    shop: u8,
}

#[metertree::timed(labels(shop = order.))]
fn place(order: Order) -> u8 {
    order.shop
}

fn main() {
    place(Order { shop: 1 });
}
