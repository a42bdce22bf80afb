use metertree::{counted, timed};

use super::*;

#[timed(name = "app.render")]
fn render() {
    parse("page");
    block_on(fetch());
}

#[timed(name = "markdown.parser.parse", labels(kind))]
fn parse(kind: &str) {
    work(2);
    token();
    hook();
}

#[counted(name = "markdown.token")]
fn token() {}

#[timed(name = "markdown.fetch")]
async fn fetch() {
    sleep(3).await;
}

#[timed(name = "app.hook")]
fn hook() {
    work(1);
}

fn start(patterns: &str) -> metertree::Pipeline {
    let yaml = format!("metrics.reporters: none\nmetrics.disable: {patterns}");
    metertree::builder().yaml(yaml).manual().unwrap()
}

#[test]
fn a_disabled_function_leaves_no_trace_and_its_callees_hang_under_its_caller() {
    on_manual_clock(|| {
        let _pipeline = start("markdown.*");
        render();
        assert_eq!(
            paths(),
            ["app.render > app.hook: 1 1 1", "app.render: 1 6 5"]
        );
        assert!(
            metertree::snapshot()
                .iter()
                .all(|row| row.id().name().starts_with("app."))
        );
    });
}

#[test]
fn each_start_sets_the_switches_of_functions_that_have_run() {
    on_manual_clock(|| {
        let names = [
            "markdown.parser.parse{kind=page}",
            "markdown.token",
            "markdown.fetch",
        ];
        let after = |patterns| {
            drop(start(patterns));
            render();
            names.map(|name| calls(name).count())
        };
        assert_eq!(after("other"), [1, 1, 1]);
        assert_eq!(after("[other, 'markdown::*']"), [1, 1, 1]);
        assert_eq!(after("other, markdown.token; *.parse"), [1, 1, 2]);
        assert_eq!(after("[]"), [2, 2, 3]);
    });
}

#[test]
fn a_call_that_is_running_when_it_is_disabled_still_ends() {
    on_manual_clock(|| {
        let future = started(fetch());
        let _pipeline = start("markdown.*");
        block_on(future);
        assert_eq!(
            (paths(), calls("markdown.fetch").oldest()),
            (vec!["markdown.fetch: 1 3 3".into()], None)
        );
    });
}
