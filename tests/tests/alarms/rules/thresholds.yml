# The layout of SkyWalking 9.5.0 and earlier.
rules:
  slow_service_rule:
    metrics-name: service_resp_time
    op: ">"
    threshold: 1200
    period: 6
    count: 3
    silence-period: 4
    message: Service {name} answers slowly.
  failing_service_rule:
    metrics-name: service_sla
    op: "<"
    threshold: 90%
    period: 6
    count: 2
  slow_tail_rule:
    metrics-name: service_percentile
    op: ">"
    threshold: 500,-,800,-,1500
  slow_instance_rule: {metrics-name: service_instance_resp_time, op: ">=", threshold: 2s}
  slow_database_rule: {metrics-name: database_access_resp_time, op: ">", threshold: 250}
  slow_route_rule: {metrics-name: endpoint_relation_resp_time, op: ">", threshold: 700}

webhooks:
