//! `storm-metrics.json`, on the handles that take the place of Storm's metric types.

use std::sync::{Arc, Mutex};

use metertree::data::{Datum, Series, Snapshot, Value};
use metertree::{Assignable, Family, Group, Mean, Reduced, Reducer, Registry, SignedCounter, Spec};
use serde_json::Value as Json;

use crate::storm_log_lines::datum;

/// A Storm combiner: the identity is the default.
macro_rules! combiner {
    ($name:ident, $identity:expr, $combine:path) => {
        #[derive(Clone)]
        struct $name(i64);

        impl Default for $name {
            fn default() -> Self {
                Self($identity)
            }
        }

        impl Reducer for $name {
            type Input = i64;

            fn reduce(&mut self, input: &i64) {
                self.0 = $combine(self.0, *input);
            }

            fn result(&self) -> Datum {
                self.0.into()
            }
        }
    };
}

combiner!(Sum, 0, i64::wrapping_add);
combiner!(Max, i64::MIN, i64::max);
combiner!(Min, i64::MAX, i64::min);

/// Applies any op but `get`.
type Update = Box<dyn Fn(&Json)>;

fn combined<R: Reducer<Input = i64>>(root: &Group) -> Update {
    let metric: Reduced<R> = root.metric("m");
    Box::new(move |op| metric.record(op["value"].as_i64().unwrap()))
}

fn count(counter: &SignedCounter, op: &Json) {
    match op["op"].as_str().unwrap() {
        "incr" => counter.inc(),
        "incr_by" => counter.add(op["value"].as_i64().unwrap()),
        other => assert_eq!(other, "scope"),
    }
}

fn register(root: &Group, case: &Json) -> Update {
    let keyed = Spec::new("m").labels(["key"]);
    match (case["metric"].as_str().unwrap(), case["combiner"].as_str()) {
        ("count", _) => {
            let counter: SignedCounter = root.metric("m");
            Box::new(move |op| count(&counter, op))
        }
        ("multi_count", _) => {
            let family: Family<SignedCounter> = root.metric(keyed);
            Box::new(move |op| count(&family.with(op["key"].as_str().unwrap()), op))
        }
        ("assignable", _) => {
            let metric: Assignable = root.metric("m");
            metric.set(datum(&case["initial"]));
            Box::new(move |op| metric.set(datum(&op["value"])))
        }
        ("state", _) => {
            let state = Arc::new(Mutex::new(datum(&case["initial"])));
            let watched = Arc::clone(&state);
            root.gauge_fn("m", move || watched.lock().unwrap().clone());
            Box::new(move |op| *state.lock().unwrap() = datum(&op["value"]))
        }
        ("combined", Some("sum")) => combined::<Sum>(root),
        ("combined", Some("max")) => combined::<Max>(root),
        ("combined", Some("min")) => combined::<Min>(root),
        ("reduced_mean", _) => {
            let mean: Reduced<Mean> = root.metric("m");
            Box::new(move |op| mean.record(op["value"].as_f64().unwrap()))
        }
        ("multi_reduced_mean", _) => {
            let family: Family<Reduced<Mean>> = root.metric(keyed);
            Box::new(move |op| {
                let mean = family.with(op["key"].as_str().unwrap());
                op["value"]
                    .as_f64()
                    .into_iter()
                    .for_each(|input| mean.record(input));
            })
        }
        other => panic!("unknown metric {other:?}"),
    }
}

fn value(series: &Series) -> Datum {
    match series.interval() {
        Value::Empty => Datum::Null,
        Value::SignedCount(change) => (*change).into(),
        other => other.datum().unwrap().clone(),
    }
}

/// A family as Storm's map, which leaves out nulls.
fn map(snapshot: &Snapshot) -> Datum {
    let members = snapshot
        .iter()
        .filter_map(|series| Some((series.id().label("key")?, value(series))));
    let members = members.filter(|(_, value)| *value != Datum::Null);
    members.collect::<std::collections::BTreeMap<_, _>>().into()
}

#[test]
fn metrics() {
    for case in crate::load("storm-metrics.json")["cases"]
        .as_array()
        .unwrap()
    {
        let registry = Registry::new();
        let (mut reader, mut child_reader) = (registry.reader(), registry.reader());
        let update = register(&registry.root(), case);
        let (mut accepted, mut refused) = (0_u32, 0);
        let mut children_read: Vec<(&str, i64)> = Vec::new();

        for op in case["ops"].as_array().unwrap() {
            if op.get("error").is_some() {
                // An input of the wrong type does not compile.
                refused += 1;
            } else if op["op"] != "get" {
                update(op);
                accepted += 1;
            } else if let Some(key) = op["key"].as_str() {
                let snapshot = child_reader.get_value_and_reset();
                let child = value(snapshot.find("m", &[("key", key)]).unwrap());
                assert_eq!(child, datum(&op["result"]), "{op} in {case}");
                children_read.push((key, op["result"].as_i64().unwrap()));
            } else {
                let mut expected = op["result"].clone();
                // Whoever looks at one child takes nothing from the others who read.
                for (key, taken) in children_read.drain(..) {
                    expected[key] = (expected[key].as_i64().unwrap() + taken).into();
                }
                // An idle combiner has no value, rather than its identity.
                if case["metric"] == "combined" && accepted == 0 {
                    expected = Json::Null;
                }
                // A refused input does not lower the mean.
                if refused > 0
                    && let Some(mean) = expected.as_f64()
                {
                    expected = (mean * f64::from(accepted + refused) / f64::from(accepted)).into();
                }
                (accepted, refused) = (0, 0);

                let snapshot = reader.get_value_and_reset();
                let is_multi = case["metric"].as_str().unwrap().starts_with("multi");
                let actual = if is_multi {
                    map(&snapshot)
                } else {
                    value(snapshot.get("m").unwrap())
                };
                assert_eq!(actual, datum(&expected), "{op} in {case}");
            }
        }
    }
}
