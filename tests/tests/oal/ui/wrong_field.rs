use metertree::oal::{Source, oal};

#[derive(PartialEq)]
enum Channel {
    Web,
}

#[derive(Source)]
struct Order {
    #[source(service)]
    shop: String,
    total_cents: i64,
    weight: f64,
    channel: Channel,
}

oal! {
    a = from(Order.totalCent).sum();
    b = from(Order.*).filter(wieght > 1).count();
    c = from(Order.nothing).count();
    d = from(Order.totalCents).apdex(shop, status);
    e = from(Order.*).filter(channel == Channel.PHONE).count();
}

fn main() {}
