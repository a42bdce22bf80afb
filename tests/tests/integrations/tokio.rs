use std::sync::mpsc;

use metertree::{Reader, Registry};
use metertree_tests::peers::wait_for;
use tokio::runtime::Builder;

fn read(reader: &mut Reader) -> [f64; 4] {
    let snapshot = reader.get_value_and_reset();
    ["workers", "tasks", "queue_depth", "busy_share"].map(|name| {
        let series = snapshot.get(&format!("tokio.{name}")).unwrap();
        series.interval().datum().unwrap().as_f64().unwrap()
    })
}

#[test]
fn a_blocked_worker_is_busy_and_tasks_queue_behind_it() {
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .build()
        .unwrap();
    let registry = Registry::new();
    metertree::tokio_runtime::register(&registry.root(), runtime.handle());
    let mut reader = registry.reader();
    let idle = [1.0, 0.0, 0.0, 0.0];
    wait_for("idleness", || (read(&mut reader) == idle).then_some(()));

    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel());
    runtime.spawn(async move { started.send(()).map(|()| released.recv()) });
    has_started.recv().unwrap();
    for _ in 0..3 {
        runtime.spawn(async {});
    }
    read(&mut reader);
    assert_eq!(read(&mut reader), [1.0, 4.0, 3.0, 1.0]);

    release.send(()).unwrap();
    wait_for("idleness", || (read(&mut reader) == idle).then_some(()));
    drop(runtime);
    read(&mut reader);
    wait_for("idleness", || (read(&mut reader) == idle).then_some(()));
}

#[test]
fn a_runtime_that_nobody_drives_is_not_busy() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let registry = Registry::new();
    metertree::tokio_runtime::register(&registry.root(), runtime.handle());
    runtime.spawn(async {});
    assert_eq!(read(&mut registry.reader()), [1.0, 1.0, 1.0, 0.0]);
}
