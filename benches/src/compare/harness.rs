//! Runs the contenders of a case in turn, many times, so that noise hits them all alike.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use metertree_benches::median;

const ROUNDS: usize = 41;
const SLICE: Duration = Duration::from_millis(8);

/// Makes this many calls, passing each its number.
type Loop<'a> = Box<dyn Fn(usize) + Sync + 'a>;

pub struct Case<'a> {
    title: &'static str,
    threads: &'static [usize],
    contenders: Vec<Contender<'a>>,
    /// The contender whose time is subtracted from the others'.
    baseline: Option<usize>,
}

struct Contender<'a> {
    name: &'static str,
    run: Loop<'a>,
    /// The ratio that the first contender should not exceed, at one thread and at two.
    targets: [Option<f64>; 2],
    /// By how many nanoseconds the first contender should at most be slower.
    most_extra: Option<f64>,
}

impl<'a> Case<'a> {
    /// The first contender added is the one that the others are compared with.
    pub fn new(title: &'static str, threads: &'static [usize]) -> Self {
        Self {
            title,
            threads,
            contenders: Vec::new(),
            baseline: None,
        }
    }

    pub fn add(mut self, name: &'static str, call: impl Fn(usize) + Sync + 'a) -> Self {
        let run = Box::new(move |calls| (0..calls).for_each(|number| call(black_box(number))));
        self.contenders.push(Contender {
            name,
            run,
            targets: [None; 2],
            most_extra: None,
        });
        self
    }

    /// Adds the work that all contenders share, so that only what they add to it is compared.
    pub fn baseline(mut self, name: &'static str, call: impl Fn(usize) + Sync + 'a) -> Self {
        self.baseline = Some(self.contenders.len());
        self.add(name, call)
    }

    /// Sets the targets against the contender added last.
    pub fn target(mut self, one_thread: f64, two_threads: Option<f64>) -> Self {
        self.contenders.last_mut().expect("a contender").targets = [Some(one_thread), two_threads];
        self
    }

    /// Sets a target for the difference to the contender added last.
    pub fn at_most_nanos_more(mut self, nanos: f64) -> Self {
        self.contenders.last_mut().expect("a contender").most_extra = Some(nanos);
        self
    }

    /// Prints a row of a Markdown table for each contender, unless the command line names other cases.
    pub fn run(self) {
        let wanted: Vec<String> = std::env::args().skip(1).collect();
        if !wanted.is_empty() && !wanted.iter().any(|part| self.title.contains(part)) {
            return;
        }
        let results: Vec<_> = self
            .threads
            .iter()
            .map(|threads| self.measure(*threads))
            .collect();
        for (at, contender) in self.contenders.iter().enumerate() {
            let (mut times, mut ratios, mut targets) = (Vec::new(), Vec::new(), Vec::new());
            for (rounds, target) in results.iter().zip(contender.targets) {
                let ratio = median(rounds.iter().map(|round| round[0] / round[at]));
                times.push(format_nanos(median(rounds.iter().map(|round| round[at]))));
                ratios.extend((at > 0 && Some(at) != self.baseline).then(|| format!("{ratio:.2}")));
                let verdict = |is_missed| if is_missed { " **missed**" } else { "" };
                targets.extend(target.map(|most| format!("{most}{}", verdict(ratio > most))));
                let extra = median(rounds.iter().map(|round| round[0] - round[at]));
                targets.extend(
                    contender
                        .most_extra
                        .map(|most| format!("+{most} ns{}", verdict(extra > most))),
                );
            }
            let title = if at == 0 { self.title } else { "" };
            let [times, ratios, targets] = [times, ratios, targets].map(|cells| cells.join(" / "));
            println!(
                "| {title} | {} | {times} | {ratios} | {targets} |",
                contender.name
            );
        }
    }

    /// Nanoseconds per call, by round and contender. All threads use the same series.
    fn measure(&self, threads: usize) -> Vec<Vec<f64>> {
        let calls: Vec<usize> = self
            .contenders
            .iter()
            .map(|contender| calls_per_slice(&contender.run))
            .collect();
        let barrier = SpinBarrier {
            threads,
            arrived: AtomicUsize::new(0),
        };
        let work = || {
            let mut order: Vec<usize> = (0..calls.len()).collect();
            let mut random = fastrand::Rng::with_seed(1);
            let round = |_| {
                random.shuffle(&mut order);
                let mut times = vec![0.0; calls.len()];
                for &at in &order {
                    // Refills the caches, and lets the last contender's background thread finish.
                    (self.contenders[at].run)(calls[at].div_ceil(2));
                    barrier.wait();
                    times[at] = time(&self.contenders[at].run, calls[at]).as_nanos() as f64
                        / calls[at] as f64;
                    barrier.wait();
                    std::thread::sleep(SLICE / 2);
                }
                times
            };
            (0..ROUNDS).map(round).collect::<Vec<_>>()
        };
        let per_thread: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().unwrap())
                .collect()
        });
        let mean = |round: usize, at: usize| {
            per_thread
                .iter()
                .map(|rounds| rounds[round][at])
                .sum::<f64>()
                / threads as f64
        };
        let added = |round, at| {
            let baseline = self.baseline.filter(|baseline| *baseline != at);
            mean(round, at) - baseline.map_or(0.0, |baseline| mean(round, baseline))
        };
        (0..ROUNDS)
            .map(|round| (0..calls.len()).map(|at| added(round, at)).collect())
            .collect()
    }
}

pub fn print_header() {
    println!(
        "| Case | Contender | Time, 1 / 2 threads | First row ÷ this | Target |\n|---|---|---|---|---|"
    );
}

fn time(run: &Loop<'_>, calls: usize) -> Duration {
    let start = Instant::now();
    run(calls);
    start.elapsed()
}

fn calls_per_slice(run: &Loop<'_>) -> usize {
    let fits = |calls: &usize| (0..3).all(|_| time(run, *calls) >= SLICE / 2);
    (0..).map(|power| 1 << power).find(fits).unwrap()
}

fn format_nanos(nanos: f64) -> String {
    if nanos < 1e5 {
        format!("{nanos:.1} ns")
    } else {
        format!("{:.1} ms", nanos / 1e6)
    }
}

/// A sleeping barrier would let one thread run alone while the other wakes.
struct SpinBarrier {
    threads: usize,
    arrived: AtomicUsize,
}

impl SpinBarrier {
    fn wait(&self) {
        let goal = (self.arrived.fetch_add(1, Ordering::AcqRel) + 1).next_multiple_of(self.threads);
        while self.arrived.load(Ordering::Acquire) < goal {
            std::hint::spin_loop();
        }
    }
}
