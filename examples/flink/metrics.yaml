# Shorter names than Flink's defaults. `*` stands for the parent level's format.
metrics.scope.tm: <host>.<tm_id>
metrics.scope.tm-job: "*.<job_name>"
metrics.scope.task: "*.<task_name>.<subtask_index>"
metrics.scope.operator: "*.<operator_name>"

metrics.reporters: console, records

# Everything as text, spelt as in a Flink configuration.
metrics.reporter.console.factory.class: org.apache.flink.metrics.slf4j.Slf4jReporterFactory
metrics.reporter.console.interval: 1 SECONDS
metrics.reporter.console.filter.system: false

# Only the operators' record counts, as JSON on standard output.
metrics.reporter.records:
  type: log
  format: json
  path: /dev/stdout
  interval: 2 s
  filter.includes: "*.task.operator:numRecords*:counter"
  scope.delimiter: /
  scope.variables.excludes: job_id;task_id;task_attempt_id;task_attempt_num;operator_id
  scope.variables.additional: env:demo
