use crate::{Folder, HOSTILE, RELEASED, assert_has, calls};

fn shop() -> Folder {
    let minute = |at| {
        calls(
            at,
            60,
            &[
                ("GET /cart", 800),
                ("shop.checkout", 30_000),
                ("shop.db.load", 50_000),
            ],
        ) + &calls(at, 1, &[("shop.sweep", 100_000)])
    };
    Folder::with(&[("log", minute(0) + &minute(1))])
}

#[test]
fn the_tree_adds_up_all_intervals() {
    let expected = "\
where the time went  calls  total  share   self
GET /cart              120   9.7s    98%   96ms
  shop.checkout        120   9.6s    97%   3.6s
    shop.db.load       120     6s    61%     6s
shop.sweep               2  200ms   2.0%  200ms
";
    assert_has(&shop().output("tree log"), expected);
}

#[test]
fn folded_stacks_have_each_functions_own_time() {
    let through_checkout =
        "GET /cart;shop.checkout 3600000000\nGET /cart;shop.checkout;shop.db.load 6000000000\n";
    let all = format!("GET /cart 96000000\n{through_checkout}shop.sweep 200000000\n");
    assert_eq!(shop().output("tree log --folded"), all);
    assert_eq!(
        shop().output("tree log --folded --name *.checkout"),
        through_checkout
    );
}

#[test]
fn a_name_stays_one_frame() {
    let folder = Folder::with(&[("log", calls(0, 1, &[("a", 0), (HOSTILE, 1)]))]);
    let folded = folder.output("tree log --folded");
    assert_eq!(
        (folded.lines().count(), folded.matches(';').count()),
        (1, 1),
        "{folded}"
    );
    assert_eq!(folder.output("tree log").lines().count(), 4);
}

#[test]
fn a_log_without_paths_says_why() {
    let outcome = Folder::with(&[("log", RELEASED)]).run("tree log");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.err, "`tree: false`");
}
