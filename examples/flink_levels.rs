//! Flink's levels, declared by the application, and two reporters from a configuration file.
//!
//! Run it with `cargo run --example flink_levels`, and edit `flink/metrics.yaml` to rename things.

#[path = "flink/levels.rs"]
mod levels;

use std::thread;
use std::time::Duration;

use levels::{Attempt, Named};
use metertree::{Group, Meter};

const JOB: Named = Named {
    id: "afc08ace",
    name: "WordCount",
};
const TASK: Named = Named {
    id: "15153da4",
    name: "Tokenize",
};
const OPERATOR: Named = Named {
    id: "adac7faf",
    name: "Split",
};

const TEXT: &str = "To be, or not to be, that is the question
Whether 'tis nobler in the mind to suffer
The slings and arrows of outrageous fortune";

fn main() -> Result<(), metertree::Error> {
    let configuration = concat!(env!("CARGO_MANIFEST_DIR"), "/flink/metrics.yaml");
    let _reporting = metertree::builder().file(configuration).start()?;

    let job_manager = levels::job_manager(&metertree::root(), "node1");
    let running_jobs = job_manager.gauge("numRunningJobs");
    running_jobs.set(1);
    let coordinator = levels::job_manager_job(&job_manager, JOB);
    levels::job_manager_operator(&coordinator, TASK, OPERATOR)
        .gauge("parallelism")
        .set(2);

    let task_manager = levels::task_manager(&metertree::root(), "node1", "tm-a");
    let job = levels::task_manager_job(&task_manager, JOB);
    thread::scope(|threads| {
        for subtask in 0..2 {
            let task = levels::task(
                &job,
                TASK,
                &Attempt {
                    id: "4f832ec8",
                    number: 0,
                    subtask,
                },
            );
            threads.spawn(move || tokenize(&task));
        }
    });

    // The last values of a closed group are still reported, once.
    job.close();
    coordinator.close();
    running_jobs.set(0);
    Ok(())
}

fn tokenize(task: &Group) {
    let bytes_in: Meter = task.metric("numBytesIn");
    let operator = levels::operator(task, OPERATOR);
    let records_in = operator.counter("numRecordsIn");
    let records_out = operator.counter("numRecordsOut");
    let word_length = operator.keyed("language", "en").histogram("wordLength");

    for line in TEXT.lines().cycle().take(24) {
        bytes_in.add(line.len() as u64);
        records_in.inc();
        for word in line.split_whitespace() {
            records_out.inc();
            word_length.record(word.len() as u64);
        }
        thread::sleep(Duration::from_millis(100));
    }
}
