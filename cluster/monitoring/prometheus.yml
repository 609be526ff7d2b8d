# Put ray_token and ftd_token beside this file first. See docs/monitoring.md.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: study # ftd study or ftd sweep, with --metrics-port 9310
    static_configs:
      - targets: ["127.0.0.1:9310"]

  - job_name: serve
    authorization: { type: Bearer, credentials_file: ftd_token }
    static_configs:
      - targets: ["127.0.0.1:8000"]
      # Those of serve/several.yaml. List each run's route_prefix as its path.
      - { targets: ["127.0.0.1:8000"], labels: { path: /rdme } }
      - { targets: ["127.0.0.1:8000"], labels: { path: /scaling } }
    relabel_configs:
      - { source_labels: [path], target_label: __metrics_path__, replacement: "${1}/metrics" }

  - job_name: ray # Ray's dashboard lists the nodes as they come and go
    authorization: { type: Bearer, credentials_file: ray_token }
    http_sd_configs:
      - url: http://127.0.0.1:8265/api/prometheus/sd
        # Prometheus 2.42 has no default type here, unlike in a scrape.
        authorization: { type: Bearer, credentials_file: ray_token }
        refresh_interval: 5s
