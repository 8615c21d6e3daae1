# Each alert says what to do. Defects raise none: those are the operators', at the console.
groups:
  - name: inspector
    rules:
      - alert: LineServiceDown
        expr: up{job="inspector-line"} == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "The line service does not answer, so no web is cleared"
          action: "Stop the press if the controller has not. Read `journalctl -u inspector-line`, and restart the service."
      - alert: CameraDown
        expr: up{job="inspector-camera"} == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "The camera process at {{ $labels.instance }} is down, so its lane is uninspected"
          action: "Check that camera's power and cable. Read `journalctl -u 'inspector-camera@*'`."
      - alert: CameraSilent
        expr: inspector_line_fault{reason="camera_silent"} == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "A camera sends no frames, so its lane is uninspected"
          action: "The console's alarm names it. Check its power, its cable and its trigger."
      - alert: WorkerDown
        expr: up{job="inspector-worker"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The worker at {{ $labels.instance }} is down"
          action: "Read `journalctl -u 'inspector-worker@*'`, and check its GPU with nvidia-smi. The others may not keep up."
      - alert: NoWorker
        expr: inspector_line_fault{reason="no_worker"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No worker has the job's recipe, so nothing is inspected"
          action: "Start a worker. If one runs, its log says why it cannot load the recipe."
      - alert: WebUninspected
        expr: increase(inspector_line_faults_total{reason="coverage"}[2m]) > 0 or inspector_line_fault{reason="coverage"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Web went uninspected"
          action: "Hold that length; the roll map shows it. If the cause is `deadline` or `queue_full`, add workers or slow the press."
      - alert: CameraBlind
        expr: increase(inspector_line_faults_total{reason="blind"}[2m]) > 0 or inspector_line_fault{reason="blind"} == 1
        labels: {severity: critical}
        annotations:
          summary: "A camera could not see the web"
          action: "The console's alarm names the camera and the cause. Clean and focus its lens, and check its lamps."
      - alert: EncoderFault
        expr: increase(inspector_line_faults_total{reason="encoder"}[2m]) > 0 or inspector_line_fault{reason="encoder"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The encoder's position could not be believed"
          action: "Check its wheel, coupling and cable. Then have the controller latch again."
      - alert: ControllerFault
        expr: inspector_line_fault{reason=~"controller_silent|not_latched|late|overrun"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Marks do not reach the web: {{ $labels.reason }}"
          action: "Check the controller's connection and its latch. After late or lost results, hold the roll and reset."
      - alert: StoreFault
        expr: inspector_line_fault{reason="store"} == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "Records cannot be written, so no web is cleared"
          action: "Free space on the store's disk, and close any program that has locked its file."
      - alert: StoreDiskLow
        expr: inspector_store_free_bytes < 5e9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The store's disk has under 5 GB free"
          action: "Free space, or lower `store.crop_gb`. On a full disk, pictures are dropped first."
      - alert: WatchOnly
        expr: inspector_line_watch_only == 1
        for: 8h
        labels: {severity: warning}
        annotations:
          summary: "The line has marked nothing for eight hours"
          action: "If the trial is over, end watch only at the console, or in the config."
      - alert: FramesLost
        expr: increase(inspector_camera_frames_lost_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} loses frames"
          action: "Check its cable, the link's packet size and bandwidth, and the load on its host."
      - alert: FlashFading
        expr: max_over_time(inspector_camera_flash_brightness_ratio[10m]) < 0.8 * max_over_time(inspector_camera_flash_brightness_ratio[10m] offset 1h)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Band {{ $labels.band }} of camera {{ $labels.camera }} is a fifth darker than an hour ago"
          action: "Unless a darker job began, check that lamp and its driver, and clean the window."
      - alert: FocusFalling
        expr: max_over_time(inspector_camera_sharpness_ratio[10m]) < 0.6 * max_over_time(inspector_camera_sharpness_ratio[10m] offset 1h)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} has lost sharpness within the hour"
          action: "Unless the job has changed, clean and focus its lens, and check the web's height."
      - alert: WorkersNearCapacity
        expr: avg(rate(inspector_worker_batch_seconds_sum[5m])) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The workers are busy over 85 % of the time"
          action: "Add a worker before speeding up. A flood of defects would leave web uninspected."
      - alert: VerdictsSlow
        expr: histogram_quantile(0.99, rate(inspector_line_latency_seconds_bucket[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Verdicts take over a second"
          action: "Find the slow stage on the dashboard. Set this limit below the web's time from the cameras to the marker."
      - alert: RegisterDrifting
        expr: abs(inspector_line_register_meters) > 90e-6
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Ink {{ $labels.ink }} is over 0.09 mm out of register in {{ $labels.axis }}, at camera {{ $labels.camera }}"
          action: "Correct the register. From 0.12 mm it is a defect."
      - alert: GpuMemoryFull
        expr: inspector_worker_gpu_memory_used_bytes / inspector_worker_gpu_memory_bytes > 0.95
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} at {{ $labels.instance }} has little memory left"
          action: "Run fewer workers or other programs on it. A change of job needs room for a second recipe."
      - alert: MessagesRefused
        expr: sum by (job, instance) (increase(inspector_messages_refused_total[10m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses messages"
          action: "Its log names the cause. Check that all hosts run the same release, and who else connects."
