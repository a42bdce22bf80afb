use std::sync::Barrier;

use metertree::{time, timed};

use super::*;

fn oldest_in(snapshot: &Snapshot, series: &str) -> Option<(u128, String)> {
    let calls = calls_in(snapshot, series);
    Some((
        calls.oldest()?.as_millis(),
        calls.oldest_path()?.to_string(),
    ))
}

fn oldest(series: &str) -> Option<(u128, String)> {
    oldest_in(&metertree::snapshot(), series)
}

#[timed(name = "lock", labels(table))]
fn lock(table: &str, body: &dyn Fn()) {
    body();
}

#[timed(name = "fetch", labels(host))]
async fn fetch(host: &str) {
    std::future::pending().await
}

#[test]
fn a_blocked_thread_is_seen_in_its_own_series() {
    on_manual_clock(|| {
        let barrier = Barrier::new(2);
        lock("idle", &|| ());
        std::thread::scope(|scope| {
            let twice = || (0..2).for_each(|_| _ = barrier.wait());
            scope.spawn(move || time!("checkout", lock("cart", &twice)));
            barrier.wait();
            work(5_000);
            let found = ["lock{table=cart}", "checkout", "lock{table=idle}"].map(oldest);
            barrier.wait();
            let expected = [
                Some((5_000, "checkout > lock".into())),
                Some((5_000, "checkout".into())),
                None,
            ];
            assert_eq!(found, expected);
        });
        assert_eq!(oldest("lock{table=cart}"), None);
    });
}

#[test]
fn a_recursive_call_is_seen_under_its_own_labels() {
    on_manual_clock(|| {
        lock("outer", &|| {
            work(10);
            lock("inner", &|| {
                work(1);
                assert_eq!(oldest("lock{table=outer}"), Some((11, "lock".into())));
                assert_eq!(oldest("lock{table=inner}"), Some((1, "lock".into())));
            });
            assert_eq!(oldest("lock{table=inner}"), None);
        });
    });
}

#[test]
fn futures_that_are_never_woken_are_seen_until_they_are_dropped() {
    on_manual_clock(|| {
        let first = time!("cart", started(fetch("a")));
        work(30);
        let second = std::thread::spawn(|| [started(fetch("a")), started(fetch("b"))]);
        let (_second, _unpolled) = (second.join().unwrap(), fetch("c"));
        work(10);
        assert_eq!(oldest("fetch{host=a}"), Some((40, "cart > fetch".into())));
        drop(first);
        assert_eq!(oldest("fetch{host=a}"), Some((10, "fetch".into())));

        let snapshot = metertree::snapshot();
        let path = snapshot.path("fetch").unwrap();
        assert_eq!(
            (path.count(), path.running(), path.oldest()),
            (0, 2, Some(ms(10)))
        );
        assert!(
            !snapshot
                .find("fetch", &[("host", "b")])
                .unwrap()
                .interval()
                .is_idle()
        );
    });
}

#[test]
fn a_capture_shows_only_its_own_open_calls() {
    on_manual_clock(|| {
        let _other = started(fetch("a"));
        work(100);
        let (_own, captured) = metertree::testing::capture(|| {
            drop(started(fetch("b")));
            let own = started(fetch("a"));
            work(7);
            own
        });
        assert_eq!(
            oldest_in(&captured, "fetch{host=a}"),
            Some((7, "fetch".into()))
        );
        assert_eq!(oldest_in(&captured, "fetch{host=b}"), None);
    });
}

#[cfg(feature = "alarms")]
#[test]
fn alarms_fire_on_a_stuck_call_and_recover_when_it_ends() {
    #[metertree::metered(name = "hangs")]
    async fn hangs() {
        std::future::pending().await
    }

    on_manual_clock(|| {
        let folder = tempfile::tempdir().unwrap();
        let rules = folder.path().join("rules.yml");
        let rule = |name, stat, threshold| {
            format!(
                "  {name}_rule:\n    metrics-name: hangs\n    stat: {stat}\n    op: '>'\n    threshold: {threshold}\n    period: 1\n    count: 1\n    silence-period: 0\n"
            )
        };
        let text = [
            "rules:\n".into(),
            rule("stuck", "oldest", "90s"),
            rule("crowded", "in_flight", "1"),
        ];
        std::fs::write(&rules, text.concat()).unwrap();
        let alarms = metertree::alarm::Alarms::new().file(&rules);
        let mut pipeline = metertree::builder().alarms(alarms).manual().unwrap();
        let mut after_a_minute = || {
            pipeline.tick(CLOCK.advance(Duration::from_secs(60)));
            let firing = metertree::alarm::firing(Registry::global());
            let mut rules: Vec<_> = firing.iter().map(|alarm| alarm.rule().to_owned()).collect();
            rules.sort();
            rules
        };

        let first = started(hangs());
        assert_eq!(after_a_minute(), [""; 0]);
        assert_eq!(after_a_minute(), ["stuck_rule"]);
        let second = started(hangs());
        assert_eq!(after_a_minute(), ["crowded_rule", "stuck_rule"]);
        drop((first, second));
        assert_eq!(after_a_minute(), [""; 0]);
    });
}

#[test]
fn a_hung_call_beyond_the_limit_is_seen_in_the_overflow_series() {
    #[timed(name = "crowded", labels(key), max_series = 1)]
    async fn crowded(key: u8) {
        std::future::pending().await
    }

    on_manual_clock(|| {
        let mut calls = [1, 2].map(|key| Box::pin(crowded(key)));
        for call in &mut calls {
            assert!(poll(call.as_mut()).is_pending());
            work(10);
        }
        let found = ["crowded{key=1}", "crowded{key=__overflow__}"].map(oldest);
        assert_eq!(found, [20, 10].map(|age| Some((age, "crowded".into()))));
    });
}

#[test]
fn a_key_whose_calls_all_fail_keeps_its_place_in_a_full_family() {
    #[timed(name = "failing", labels(key), error_labels(code), max_series = 1, expire_after = ms(60_000))]
    fn failing(key: u8) -> Result<(), u8> {
        Err(7)
    }

    on_manual_clock(|| {
        for _ in 0..10 {
            assert_eq!([1, 2].map(failing), [Err(7); 2]);
            work(20_000);
        }
        let snapshot = metertree::snapshot();
        let counts = ["1", "__overflow__"]
            .map(|key| format!("failing{{key={key},code=__overflow__}}"))
            .map(|series| calls_in(&snapshot, &series).count());
        assert_eq!(counts, [10, 10]);

        work(60_000);
        let snapshot = metertree::snapshot();
        let of_key = snapshot
            .iter()
            .filter(|row| row.id().label("key") == Some("1"));
        assert_eq!(of_key.count(), 0);
    });
}
