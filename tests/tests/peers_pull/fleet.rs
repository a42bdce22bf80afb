//! Three processes with different latencies, scraped by one Prometheus.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use metertree::{ReporterConfig, timed};
use metertree_tests::peers::{self, Peer};

use crate::prometheus::Prometheus;

/// Makes this test's own program a worker: its number and its port.
const WORKER: &str = "METERTREE_FLEET_WORKER";
/// Each worker's number of calls and typical latency in seconds.
const WORKERS: [(usize, f64); 3] = [(2_000, 0.000_3), (301, 0.005), (39, 0.06)];
const FAILS_EVERY: usize = 50;
/// Where a worker leaves each call's seconds as timed from inside and from outside. The duration
/// that metertree records lies between the two.
const TIMINGS: &str = "timings.json";
/// How far the cycle counter's calibration may be from the system's clock.
const CLOCK_ERROR: f64 = 0.005;

#[timed(name = "fleet.serve")]
fn serve(latency: Duration, fails: bool) -> Result<Duration, Duration> {
    let start = Instant::now();
    thread::sleep(latency);
    (if fails { Err } else { Ok })(start.elapsed())
}

fn work(worker: usize, port: &str) {
    let (calls, typical) = WORKERS[worker];
    let mut random = fastrand::Rng::with_seed(worker as u64);
    let time_call = |call: usize| {
        let latency = Duration::from_secs_f64(typical * 4_f64.powf(random.f64() * 2.0 - 1.0));
        let start = Instant::now();
        let (Ok(inside) | Err(inside)) = serve(latency, call.is_multiple_of(FAILS_EVERY));
        [inside, start.elapsed()].map(|time| time.as_secs_f64())
    };
    let timings: Vec<[f64; 2]> = (0..calls).map(time_call).collect();
    fs::write(TIMINGS, serde_json::to_vec(&timings).unwrap()).unwrap();

    let scrape = ReporterConfig::new("scrape", "prometheus").set("port", port);
    let _reporting = metertree::builder().reporter(scrape).start().unwrap();
    // The test kills it long before.
    thread::sleep(Duration::from_secs(300));
}

fn start_worker(worker: usize, port: u16) -> Peer {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "fleet::"]);
    command.env(WORKER, format!("{worker} {port}"));
    Peer::start(command, &[], move || peers::connect(port).is_some())
}

/// The least and the most that the fleet's calls can have taken, each sorted.
fn true_latencies(workers: &[Peer]) -> [Vec<f64>; 2] {
    let timings_of = |worker: &Peer| {
        let file = fs::read(worker.folder().join(TIMINGS)).unwrap();
        serde_json::from_slice::<Vec<[f64; 2]>>(&file).unwrap()
    };
    let timings: Vec<[f64; 2]> = workers.iter().flat_map(timings_of).collect();
    [(0, 1.0 - CLOCK_ERROR), (1, 1.0 + CLOCK_ERROR)].map(|(side, factor)| {
        let mut latencies: Vec<f64> = timings.iter().map(|both| both[side] * factor).collect();
        latencies.sort_by(f64::total_cmp);
        latencies
    })
}

#[test]
#[ignore = "needs .ci/peers"]
fn counts_and_percentiles_add_up_across_processes() {
    if let Ok(role) = env::var(WORKER) {
        let (worker, port) = role.split_once(' ').unwrap();
        return work(worker.parse().unwrap(), port);
    }
    let ports = WORKERS.map(|_| peers::free_port());
    let workers = [0, 1, 2].map(|worker| start_worker(worker, ports[worker]));
    let prometheus = Prometheus::scraping(&ports);
    let number = |query: &str| prometheus.number(query).expect(query);

    let calls: usize = WORKERS.iter().map(|worker| worker.0).sum();
    let errors: usize = WORKERS
        .iter()
        .map(|worker| worker.0.div_ceil(FAILS_EVERY))
        .sum();
    assert_eq!(
        number("sum(function_calls_total{function='fleet.serve'})"),
        calls as f64
    );
    assert_eq!(
        number("sum(function_calls_total{outcome='error'})"),
        errors as f64
    );

    let [least, most] = true_latencies(&workers);
    let scrape = peers::get(ports[0], "/metrics", &[]).unwrap();
    let labels = scrape
        .lines()
        .filter_map(|line| line.split_once("le=\"")?.1.split('"').next());
    let mut bounds = vec![0.0];
    for label in labels {
        let le: f64 = label.parse().unwrap();
        let up_to_le = |all: &[f64]| all.partition_point(|&latency| latency <= le) as f64;
        let possible = up_to_le(&most)..=up_to_le(&least);
        let summed = number(&format!(
            "sum(function_duration_seconds_bucket{{le='{label}'}})"
        ));
        assert!(
            possible.contains(&summed),
            "le={le}: {summed} is not in {possible:?}"
        );
        bounds.push(le);
    }
    for quantile in [0.25, 0.5, 0.9, 0.99, 0.999] {
        let rank = (quantile * calls as f64).ceil() as usize - 1;
        let bucket_of = |latency: f64| bounds.partition_point(|&le| le < latency);
        let its_bucket = bounds[bucket_of(least[rank]) - 1]..=bounds[bucket_of(most[rank])];
        let estimate = number(&format!(
            "histogram_quantile({quantile}, sum by (le) (function_duration_seconds_bucket))"
        ));
        assert!(
            its_bucket.contains(&estimate),
            "q={quantile}: {estimate} is not in {its_bucket:?}"
        );
    }
}
