use metertree::oal::{Service, Source, oal};

#[derive(Source)]
struct Nameless {
    size: u32,
}

#[derive(Source)]
struct Misspelt {
    #[source(servce)]
    name: String,
}

#[derive(Source)]
struct Twice {
    #[source(service)]
    first: String,
    #[source(service)]
    second: String,
}

#[derive(Source)]
struct Numbered {
    #[source(service)]
    id: u32,
}

#[derive(Source)]
struct Generic<T> {
    #[source(service)]
    name: T,
}

#[derive(Source)]
enum NoStruct {}

oal! {
    size = from(Nameless.size).sum();
    never_registered = from(Service.*).count();
}

fn main() {
    dispatch(&Numbered { id: 1 });
}
