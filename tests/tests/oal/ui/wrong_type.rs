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
    a = from(Order.shop).longAvg();
    b = from(Order.weight).sum();
    c = from((str->long)Order.totalCents).sum();
    d = from(Order.*).filter(shop > 1).count();
    e = from(Order.*).filter(totalCents like "1%").count();
    f = from(Order.*).filter(shop contain "a").count();
    g = from(Order.*).filter(shop["key"] == "a").count();
    h = from(Order.*).percent(totalCents == true);
    i = from(Order.*).filter(totalCents != null).count();
    j = from(Order.*).filter(shop == Channel.WEB).count();
    k = from(Order.*).labelCount(weight);
}

fn main() {}
