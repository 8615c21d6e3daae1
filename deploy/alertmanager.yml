# An example. Put in your mail server and addresses.
global:
  smtp_smarthost: localhost:25
  smtp_from: inspector@example.com

route:
  receiver: maintenance
  group_by: [alertname]
  repeat_interval: 12h
  routes:
    - matchers: [severity = critical]
      receiver: on-call
      group_wait: 5s
      repeat_interval: 30m

inhibit_rules:
  # A process that is down explains the others.
  - source_matchers: [alertname =~ "LineServiceDown|CameraDown|NoWorker"]
    target_matchers: [alertname =~ "CameraSilent|WebUninspected|VerdictsSlow"]

receivers:
  - name: maintenance
    email_configs: [{to: maintenance@example.com}]
  - name: on-call
    email_configs: [{to: on-call@example.com, send_resolved: true}]
