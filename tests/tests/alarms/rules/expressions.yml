# The layout of SkyWalking 9.6.0 and later.
rules:
  slow_service_rule:
    expression: sum(service_resp_time > 1200) >= 3
    period: 6
    silence-period: 4
    recovery-observation-period: 1
    message: Service {name} answers slowly.
  failing_service_rule:
    expression: avg(service_sla) < 90%
    period: 6
  slow_tail_rule:
    expression: max(service_percentile{p='90,99'}) > 800 && max(service_percentile{p='50'}) > 500
  slow_instance_rule: {expression: latest(service_instance_resp_time) >= 2s}
  slow_database_rule: {expression: min(database_access_resp_time) > 250}
  slow_route_rule: {expression: sum(endpoint_relation_resp_time > 700) == 1}
