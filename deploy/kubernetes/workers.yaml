# A pool of GPU workers for a line that runs outside the cluster. See docs/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inspector-workers
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}  # it needs no spare GPU, but the others must keep up meanwhile
  selector:
    matchLabels: {app: inspector-worker}
  template:
    metadata:
      labels: {app: inspector-worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7700"}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: registry.example.com/print-inspector:0.3.0
          args: [worker, /line/line.toml]
          ports: [{name: metrics, containerPort: 7700}]
          resources:
            requests: {cpu: "16", memory: 8Gi}
            limits: {memory: 32Gi, nvidia.com/gpu: "1"}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, initialDelaySeconds: 30, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: line, mountPath: /line}  # where the recipes that the line service sends are kept
            - {name: config, mountPath: /line/line.toml, subPath: line.toml, readOnly: true}
            - {name: keys, mountPath: /line/keys, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: line, emptyDir: {}}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: inspector-line}}
        - {name: keys, secret: {secretName: inspector-keys, defaultMode: 0440}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: inspector-workers
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: inspector-worker}
