//! Flink's seven levels, with its default scope formats.

use metertree::{Group, Level};

const JM: Level = Level::new("jm", "<host>.jobmanager").logical_name("jobmanager");
const JM_JOB: Level = Level::new("jm-job", "<host>.jobmanager.<job_name>").logical_name("job");
const JM_OPERATOR: Level = Level::new(
    "jm-operator",
    "<host>.jobmanager.<job_name>.<operator_name>",
)
.logical_name("operator");
const TM: Level = Level::new("tm", "<host>.taskmanager.<tm_id>").logical_name("taskmanager");
const TM_JOB: Level =
    Level::new("tm-job", "<host>.taskmanager.<tm_id>.<job_name>").logical_name("job");
const TASK: Level = Level::new(
    "task",
    "<host>.taskmanager.<tm_id>.<job_name>.<task_name>.<subtask_index>",
);
const OPERATOR: Level = Level::new(
    "operator",
    "<host>.taskmanager.<tm_id>.<job_name>.<operator_name>.<subtask_index>",
);

/// A job, task or operator.
#[derive(Clone, Copy)]
pub struct Named<'a> {
    pub id: &'a str,
    pub name: &'a str,
}

/// One run of one of a task's parallel instances.
pub struct Attempt<'a> {
    pub id: &'a str,
    pub number: u32,
    pub subtask: u32,
}

pub fn job_manager(root: &Group, host: &str) -> Group {
    root.level(&JM, [("host", host)])
}

pub fn job_manager_job(job_manager: &Group, job: Named) -> Group {
    job_manager.level(
        &JM_JOB,
        [("job_id", job.id), ("job_name", or(job.name, "null"))],
    )
}

pub fn job_manager_operator(job: &Group, task: Named, operator: Named) -> Group {
    job.level(
        &JM_OPERATOR,
        [
            ("task_id", task.id),
            ("task_name", or(task.name, "null")),
            ("operator_id", operator.id),
            ("operator_name", operator_name(operator)),
        ],
    )
}

pub fn task_manager(root: &Group, host: &str, id: &str) -> Group {
    root.level(&TM, [("host", host), ("tm_id", id)])
}

pub fn task_manager_job(task_manager: &Group, job: Named) -> Group {
    task_manager.level(
        &TM_JOB,
        [("job_id", job.id), ("job_name", or(job.name, job.id))],
    )
}

pub fn task(job: &Group, task: Named, attempt: &Attempt) -> Group {
    job.level(
        &TASK,
        [
            ("task_id", task.id),
            ("task_name", or(task.name, "null")),
            ("task_attempt_id", attempt.id),
            ("task_attempt_num", &attempt.number.to_string()),
            ("subtask_index", &attempt.subtask.to_string()),
        ],
    )
}

pub fn operator(task: &Group, operator: Named) -> Group {
    task.level(
        &OPERATOR,
        [
            ("operator_id", operator.id),
            ("operator_name", operator_name(operator)),
        ],
    )
}

fn or<'a>(name: &'a str, fallback: &'a str) -> &'a str {
    if name.is_empty() { fallback } else { name }
}

/// Flink keeps the first 80 characters.
fn operator_name(operator: Named<'_>) -> &str {
    let name = or(operator.name, "null");
    name.char_indices()
        .nth(80)
        .map_or(name, |(end, _)| &name[..end])
}
