apiVersion: 1
providers:
  - {name: inspector, folder: Print inspector, type: file, options: {path: /etc/grafana/dashboards}}
