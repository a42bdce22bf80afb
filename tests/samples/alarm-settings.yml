# Both layouts of rules, as version 0.1.0 read them.
x-usual: &usual {op: ">", period: 1, count: 1}
rules:
  slow_rule:
    <<: *usual
    metrics-name: shop.wait
    stat: p99
    threshold: 20ms
    message: "{name} is slow"
  quiet_rule: {<<: *usual, metrics-name: shop.orders, threshold: 3}
  # In a rule, MB is 1,048,576 bytes: 2,050,000 bytes are above 1 MB and not above 2 MB.
  large_rule: {<<: *usual, metrics-name: shop.cache, threshold: 1MB, only-as-condition: true}
  huge_rule: {<<: *usual, metrics-name: shop.cache, threshold: 2MB}
  busy_rule:
    expression: sum(shop.puts{topic='eu/*'} > 5) >= 1
    period: 1
    tags: {level: warning}
composite-rules:
  still_large_rule:
    expression: large_rule && large_rule
    message: >-
      {name} is
      large
