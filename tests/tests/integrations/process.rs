use std::fs::File;
use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

use metertree::Registry;
use metertree_tests::peers::wait_for;

/// Other tests share the process, so each value is pushed far beyond what they add.
#[test]
fn the_values_follow_what_the_process_does() {
    let registry = Registry::new();
    metertree::process::register(&registry.root());
    let gauge = |name| {
        registry
            .snapshot()
            .get(name)
            .unwrap()
            .total()
            .datum()
            .unwrap()
            .as_f64()
            .unwrap()
    };
    assert!(gauge("process.resident_memory") < 2e8);
    let memory = black_box(vec![1_u8; 200_000_000]);
    assert!((2e8..1e9).contains(&gauge("process.resident_memory")));
    assert!(cfg!(windows) || gauge("process.resident_memory") < gauge("process.virtual_memory"));
    drop(memory);

    if cfg!(target_os = "linux") {
        assert!(gauge("process.open_fds") < 200.0);
        let files: Vec<_> = (0..200)
            .map(|_| File::open("Cargo.toml").unwrap())
            .collect();
        assert!((200.0..gauge("process.max_fds")).contains(&gauge("process.open_fds")));
        drop(files);

        let barrier = Barrier::new(101);
        let threads = thread::scope(|scope| {
            (0..100).for_each(|_| drop(scope.spawn(|| barrier.wait())));
            let threads = gauge("process.threads");
            barrier.wait();
            threads
        });
        assert!(threads > 100.0);
    } else {
        let snapshot = registry.snapshot();
        assert!(
            snapshot.get("process.threads").is_none() && snapshot.get("process.max_fds").is_none()
        );
    }

    let mut reader = registry.reader();
    let mut cpu = || {
        let snapshot = reader.get_value_and_reset();
        let cpu = snapshot.get("process.cpu").unwrap();
        (
            cpu.interval().count().unwrap(),
            cpu.total().count().unwrap(),
        )
    };
    let (_, before) = cpu();
    let (more, after) = wait_for("CPU time", || {
        black_box((0..2_000_000_u64).map(black_box).sum::<u64>());
        Some(cpu()).filter(|(more, _)| *more > 0)
    });
    assert_eq!(before + more, after);
}
