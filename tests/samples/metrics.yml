# Flat and nested keys, as version 0.1.0 read them.
jobmanager.rpc.port: 6123
metrics.interval: 1 min
metrics.scope.worker: worker
metrics.reporter.files.filter.excludes: *:scratch*
metrics:
  reporter.files:
    type: CSV
    duration-unit: microseconds
    rateConversion: minutes
  alarms: {file: alarm-settings.yml, bucket: 60 SECONDS, log: no}
