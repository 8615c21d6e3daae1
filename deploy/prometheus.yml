# Scrapes a line with two cameras and one worker on this host, at the default base port.
# Add a target for each further camera (7602, ...) and worker (7701, ...). See docs/metrics.md.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

scrape_configs:
  - job_name: inspector-line
    static_configs:
      - targets: ["127.0.0.1:7402"]
  - job_name: inspector-camera
    static_configs:
      - targets: ["127.0.0.1:7600", "127.0.0.1:7601"]
  - job_name: inspector-worker
    static_configs:
      - targets: ["127.0.0.1:7700"]
