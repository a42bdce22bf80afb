//! Rule files on the stock metrics.

use std::path::Path;
use std::time::Duration;

use metertree::alarm::{self, Alarms, Rule};
use metertree::oal::{Call, Peer, Stock};

use crate::{NOTHING, Rig, logged};

fn traffic(stock: &Stock, service: &str, is_healthy: bool) {
    let latency = Duration::from_millis(if is_healthy { 20 } else { 2000 });
    let callee = Peer::service(service).instance("pod-1").endpoint("/buy");
    let caller = Peer::service("web").endpoint("/cart");
    for call in 0..10 {
        stock.dispatch(
            &Call::served(callee, latency)
                .caller(caller)
                .success(is_healthy || call < 5),
        );
        stock.dispatch(&Call::database(callee, &format!("{service}-db"), latency));
    }
}

/// Each file has six rules: three on a service, and one each on an instance, a database and a route.
fn all_rules_fire_and_recover(folder: &Path) {
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|end| end == "yml"))
        .collect();
    assert_eq!(files.len(), 2);
    for file in files {
        let mut rig = Rig::with(Alarms::new().file(&file).log(false));
        let stock = Stock::register(&rig.registry);
        let mut run = |minutes, is_healthy| {
            for _ in 0..minutes {
                traffic(&stock, "shop", is_healthy);
                traffic(&stock, "bystander", true);
                rig.check();
            }
            let firing = alarm::firing(&rig.registry);
            let mut names: Vec<_> = firing.iter().map(|alarm| alarm.name().to_owned()).collect();
            names.sort();
            names
        };
        assert_eq!(run(3, true), NOTHING, "{file:?}");
        let expected = [
            "/cart in web to /buy in shop",
            "pod-1 of shop",
            "shop",
            "shop",
            "shop",
            "shop-db",
        ];
        assert_eq!(run(3, false), expected, "{file:?}");
        assert_eq!(run(25, true), NOTHING, "{file:?}");
        assert_eq!(logged(), NOTHING, "{file:?}");
    }
}

#[test]
fn files_in_both_layouts_fire_on_matching_traffic() {
    all_rules_fire_and_recover(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/alarms/rules"));
}

#[test]
#[ignore = "needs METERTREE_SKYWALKING_RULES: a folder with SkyWalking's sample rule files, 9.5.0 and 10.4.0"]
fn skywalkings_own_files_fire_on_matching_traffic() {
    let folder = std::env::var_os("METERTREE_SKYWALKING_RULES").expect("the variable is set");
    all_rules_fire_and_recover(Path::new(&folder));
}

#[test]
fn stat_picks_a_percentile_and_a_silent_service_is_noticed() {
    let mut rig = Rig::new([
        Rule::threshold("tail", "service_percentile", ">", "1s")
            .stat("p99")
            .silence_period(0),
        Rule::expression("index", "max(service_percentile{_='4'}) == 2s").silence_period(0),
        Rule::threshold("unused", "service_mq_consume_count", ">", 0),
        Rule::no_data("silent", "service_cpm"),
    ]);
    let stock = Stock::register(&rig.registry);
    traffic(&stock, "shop", false);
    assert_eq!(rig.check(), ["index: shop", "tail: shop"]);
    assert_eq!(rig.check(), ["silent: shop"]);
    assert!(
        !logged()
            .iter()
            .any(|line| line.contains("matches no metric"))
    );
}
