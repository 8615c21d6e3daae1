# One host with two cameras and a GPU. See docs/deploy.md.
# All share the host's network, which GigE cameras need, and so all listen on its loopback.
x-service: &service
  restart: always
  network_mode: host

x-inspector: &inspector
  <<: *service
  image: print-inspector
  init: true
  stop_grace_period: 30s
  volumes:
    - "${LINE:?set LINE to the folder that holds line.toml}:/line"
    - "${PRODUCER:-/opt/vendor}:${PRODUCER:-/opt/vendor}:ro"
    - cache:/cache

services:
  line:
    <<: *inspector
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, line.toml]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:7402/healthz')"]

  worker:
    <<: *inspector
    command: [worker, line.toml, --index, "0"]
    depends_on: [line]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  camera-left:
    <<: *inspector
    command: [acquire, line.toml, --camera, left]
    depends_on: [line, worker]

  camera-right:
    <<: *inspector
    command: [acquire, line.toml, --camera, right]
    depends_on: [line, worker]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=127.0.0.1:9093
      - --cluster.listen-address=
    volumes: ["./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: "${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD}"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  cache:
  prometheus:
  grafana:
