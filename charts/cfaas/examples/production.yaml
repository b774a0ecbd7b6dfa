# Three or more Gateways, Estimators on quarters of a GPU, and a head that may restart.
# At its largest it opens (16 + 16 + 8) × 5 = 200 connections to the database, and an upgrade adds 65.
# PostgreSQL allows 100 by default: set max_connections to 300, or put PgBouncer in front.
image: {repository: registry.example.com/cfaas}
gateways: {minReplicas: 3, maxReplicas: 16}
estimators: {minReplicas: 2, maxReplicas: 16, gpus: 0.25, maxPerPod: 4}
fits: {max: 8, shards: 8}
head: {cpus: 2, memory: 8Gi}
workerGroups:
  cpu: {minReplicas: 3, maxReplicas: 20, memory: 16Gi}
  gpu: {enabled: true}
gcsFaultTolerance: {enabled: true, redisAddress: "redis:6379", secret: cfaas}
disruptionBudget: {minAvailable: 2}
ingress:
  enabled: true
  className: nginx
  host: cfaas.example.com
  tlsSecret: cfaas-tls
  annotations:
    # Tables are uploaded whole, and the service has its own limit.
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
# Your cluster's network of pods.
trustedProxies: [10.244.0.0/16]
networkPolicy:
  clients:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress-nginx}
telemetry:
  otlp: {endpoint: "http://collector.monitoring:4317", protocol: grpc}
  prometheus:
    podMonitor: true
    alerts: true
    runbookUrl: https://git.example.com/cfaas/docs/runbooks.md
  grafana: {dashboard: true}
