# promtool test rules alerts.test.yml. Each alert is quiet while all is well, and alone in firing for its fault.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="inspector-line"}', values: 1 0x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="LineServiceDown"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'up{job="inspector-camera",instance="a"}', values: 1 0x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="CameraDown"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_fault{reason="camera_silent"}', values: 0 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="CameraSilent"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'up{job="inspector-worker"}', values: 1 0x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="WorkerDown"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_fault{reason="no_worker"}', values: 0 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="NoWorker"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_faults_total{reason="coverage"}', values: 0 0 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="WebUninspected"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_faults_total{reason="blind"}', values: 0 0 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="CameraBlind"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_faults_total{reason="encoder"}', values: 0 0 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="EncoderFault"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_fault{reason="late"}', values: 0 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="ControllerFault"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_fault{reason="store"}', values: 0 1x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="StoreFault"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_store_free_bytes', values: 6e9 4e9x9}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 6m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="StoreDiskLow"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_watch_only', values: 0 1x490}
    promql_expr_test:
      - {eval_time: 7h, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 481m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="WatchOnly"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_camera_frames_lost_total', values: 0 0 4x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="FramesLost"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_camera_flash_brightness_ratio', values: 0.8x60 0.6x30}
    promql_expr_test:
      - {eval_time: 61m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 85m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="FlashFading"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_camera_sharpness_ratio', values: 2x60 1x30}
    promql_expr_test:
      - {eval_time: 61m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 85m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="FocusFalling"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_worker_batch_seconds_sum', values: 0+30x10 357+57x15}
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 22m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="WorkersNearCapacity"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_latency_seconds_bucket{le="1"}', values: 0+100x5 500x15}
      - {series: 'inspector_line_latency_seconds_bucket{le="2.5"}', values: 0+100x20}
      - {series: 'inspector_line_latency_seconds_bucket{le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - {eval_time: 5m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 12m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="VerdictsSlow"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_line_register_meters', values: 0.00001 -0.0001x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 3m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="RegisterDrifting"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_worker_gpu_memory_used_bytes', values: 50 99x9}
      - {series: 'inspector_worker_gpu_memory_bytes', values: 100x10}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 6m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="GpuMemoryFull"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'inspector_messages_refused_total', values: 0 0 20x5}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}'}
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="MessagesRefused"}', value: 1}]
