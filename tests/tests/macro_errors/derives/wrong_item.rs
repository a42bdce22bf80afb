use metertree::{Counter, Label, Metrics, counted};

#[derive(Metrics)]
enum Choice {}

#[derive(Metrics)]
struct Unnamed(Counter);

#[derive(Metrics)]
struct Generic<M> {
    metric: M,
}

#[derive(Label)]
struct User;

#[derive(Label)]
enum Fault {
    #[label(name = "full")]
    Full,
}

#[counted(labels(user, fault))]
fn login(user: User, fault: Fault) {}

fn main() {
    Unnamed::global().0.inc();
    Generic::<Counter>::global().metric.inc();
    login(User, Fault::Full);
}
