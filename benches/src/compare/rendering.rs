//! A Prometheus scrape, from reading the counters to the finished text.

use std::hint::black_box;
use std::sync::Mutex;

use lasso::{Rodeo, RodeoReader};
use measured::metric::MetricFamilyEncoding;
use measured::metric::name::MetricName;
use measured::text::BufferedTextEncoder;
use measured::{CounterVec, LabelGroup};
use metertree::prometheus::{Format, Renderer};
use metertree::{Counter, Family, Registry, Spec};
use prometheus_client::metrics as client;

use crate::harness::Case;

const SERIES: usize = 100_000;

#[derive(LabelGroup)]
#[label(set = Topics)]
struct Topic<'a> {
    #[label(fixed_with = RodeoReader)]
    topic: &'a str,
}

fn scrape_of_measured(
    counters: CounterVec<Topics>,
    topics: &[String],
) -> impl Fn(usize) + Sync + use<> {
    for (count, topic) in (1..).zip(topics) {
        counters.inc_by(Topic { topic }, count);
    }
    let encoder = Mutex::new(BufferedTextEncoder::new());
    move |_| {
        let encoder = &mut *encoder.lock().unwrap();
        counters
            .collect_family_into(MetricName::from_str("puts_total"), encoder)
            .unwrap();
        assert!(black_box(encoder.finish()).len() > SERIES * 30);
    }
}

pub fn prometheus() {
    let topics: Vec<String> = (0..SERIES).map(|at| format!("topic-{at}")).collect();
    let label_set = || Topics::new(topics.iter().collect::<Rodeo>().into_reader());

    let registry = Registry::new();
    let ours: Family<Counter> = registry
        .root()
        .metric(Spec::new("puts").labels(["topic"]).max_series(SERIES));
    let mut client_registry = prometheus_client::registry::Registry::default();
    let theirs = client::family::Family::<[(&str, String); 1], client::counter::Counter>::default();
    client_registry.register("puts", "", theirs.clone());
    for (count, topic) in (1..).zip(&topics) {
        ours.with(topic).add(count);
        theirs
            .get_or_create(&[("topic", topic.clone())])
            .inc_by(count);
    }

    let (renderer, text) = (
        Mutex::new(Renderer::new(&registry)),
        Mutex::new(String::new()),
    );
    let into_text = |render: &dyn Fn(&mut String)| {
        let text = &mut *text.lock().unwrap();
        text.clear();
        render(text);
        assert!(black_box(text).len() > SERIES * 30);
    };
    Case::new("Scrape of 100,000 counters", &[1])
        .add("metertree", |_| {
            into_text(&|text| renderer.lock().unwrap().render(Format::Text, text))
        })
        .add(
            "measured, its default storage",
            scrape_of_measured(CounterVec::with_label_set(label_set()), &topics),
        )
        .target(0.6, None)
        .add(
            "measured, dense storage",
            scrape_of_measured(CounterVec::dense_with_label_set(label_set()), &topics),
        )
        .target(0.6, None)
        .add("prometheus-client", |_| {
            into_text(&|text| {
                prometheus_client::encoding::text::encode(text, &client_registry).unwrap()
            });
        })
        .run();
}
