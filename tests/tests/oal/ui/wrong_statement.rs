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
    fine = from(Order.*).count();
    a = from(Order.totalCents).average();
    b = from(Order.*).longAvg();
    c = from(Order.totalCents).percentile();
    d = from(Order.totalCents).percentile(0);
    e = from(Order.totalCents).histogram(10, 5000);
    f = from(Order.*).count(1);
    g = from(Order.*).filter(weight > 1);
    h = from(Order.*).count().filter(weight > 1);
    i = from(Order.*).filter(weight > 1 || weight < 0).count();
    j = from(Order.*).filter(shop > "a").count();
    k = from(Order.*).filter(shop = "a").count();
    l = from((float)Order.shop).sum();
    fine = from(Order.*).cpm();
    disable(service_apdx);
    m = from(Order.*).count()
    n = from(Order.*).count();
}

fn main() {
    // The sound statement still has its dispatcher.
    dispatch(&Order { shop: String::new(), total_cents: 0, weight: 0.0, channel: Channel::Web });
}
