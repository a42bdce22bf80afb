# prometheus --config.file=prometheus.yml --enable-feature=native-histograms,exemplar-storage
rule_files: [rules.yml]
scrape_configs:
  - job_name: shop
    scrape_interval: 15s
    # From Prometheus 3.9 on, this takes the place of the feature `native-histograms`:
    # scrape_native_histograms: true
    always_scrape_classic_histograms: true
    static_configs:
      - targets: ["127.0.0.1:9249"]
