# Alerts for a service with `MetricsLayer::http_server()` and timed functions.
#
# `increase` misses the event that creates a series, such as a route's first error. So these rules
# take the whole value of a series that is younger than their window.
groups:
  - name: metertree-error-ratios
    rules:
      - record: job:http_server_errors:ratio_5m
        expr: |
          sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count{error_type!=""}[5m])
              unless http_server_request_duration_seconds_count{error_type!=""} offset 5m)
            or increase(http_server_request_duration_seconds_count{error_type!=""}[5m])
          ) / sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count[5m])
              unless http_server_request_duration_seconds_count offset 5m)
            or increase(http_server_request_duration_seconds_count[5m])
          )
      - record: job:http_server_errors:ratio_30m
        expr: |
          sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count{error_type!=""}[30m])
              unless http_server_request_duration_seconds_count{error_type!=""} offset 30m)
            or increase(http_server_request_duration_seconds_count{error_type!=""}[30m])
          ) / sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count[30m])
              unless http_server_request_duration_seconds_count offset 30m)
            or increase(http_server_request_duration_seconds_count[30m])
          )
      - record: job:http_server_errors:ratio_1h
        expr: |
          sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count{error_type!=""}[1h])
              unless http_server_request_duration_seconds_count{error_type!=""} offset 1h)
            or increase(http_server_request_duration_seconds_count{error_type!=""}[1h])
          ) / sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count[1h])
              unless http_server_request_duration_seconds_count offset 1h)
            or increase(http_server_request_duration_seconds_count[1h])
          )
      - record: job:http_server_errors:ratio_6h
        expr: |
          sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count{error_type!=""}[6h])
              unless http_server_request_duration_seconds_count{error_type!=""} offset 6h)
            or increase(http_server_request_duration_seconds_count{error_type!=""}[6h])
          ) / sum by (job) (
            (max_over_time(http_server_request_duration_seconds_count[6h])
              unless http_server_request_duration_seconds_count offset 6h)
            or increase(http_server_request_duration_seconds_count[6h])
          )

  - name: metertree-alerts
    rules:
      # The objective is 99.9 % of requests in 30 days, so the budget is 0.001. The long window
      # shows that much of it is gone, and the short one that it is still going.
      - alert: ErrorBudgetBurningFast
        expr: |
          job:http_server_errors:ratio_1h > 14.4 * 0.001
          and job:http_server_errors:ratio_5m > 14.4 * 0.001
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }} spent 2 % of its monthly error budget in an hour"
      - alert: ErrorBudgetBurning
        expr: |
          job:http_server_errors:ratio_6h > 6 * 0.001
          and job:http_server_errors:ratio_30m > 6 * 0.001
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }} spent 5 % of its monthly error budget in six hours"
      - alert: RequestsSlow
        expr: |
          (
            histogram_quantile(0.99, sum by (job, http_route) (rate(http_server_request_duration_seconds[5m])))
            or histogram_quantile(0.99, sum by (job, http_route, le) (rate(http_server_request_duration_seconds_bucket[5m])))
          ) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The p99 of {{ $labels.http_route }} in {{ $labels.job }} is {{ $value | humanizeDuration }}"
      - alert: FunctionPanicked
        expr: |
          sum by (job, function) (
            (max_over_time(function_calls_total{outcome="panic"}[10m])
              unless function_calls_total{outcome="panic"} offset 10m)
            or increase(function_calls_total{outcome="panic"}[10m])
          ) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.function }} in {{ $labels.job }} panicked"
      # Leave out the functions that are meant to run for long, as in {function!="app.serve"}.
      - alert: CallStuck
        expr: max by (job, instance, function) (function_oldest_call_seconds) > 60
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "A call of {{ $labels.function }} on {{ $labels.instance }} has run for {{ $value | humanizeDuration }}"
      - alert: RestartingOften
        expr: changes(process_start_time_seconds[15m]) > 2
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 15 minutes"
