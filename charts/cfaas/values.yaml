# The name of the RayService and the stem of every other name. Default: from the release's name.
fullnameOverride: ""

image:
  # Build it from the Dockerfile, and push it to your registry.
  repository: cfaas
  # Default: the chart's appVersion.
  tag: ""
  # For groups with GPUs. Default: the tag, and "-cuda".
  cudaTag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The chart creates no Secret. Each of these must exist before it is installed. After a change
# to one, `helm upgrade` replaces the pods.
adminKey:
  # The operator's key, which creates tenants.
  secret: cfaas
  key: admin-key
masterKey:
  # 32 or more random characters, which encrypt the audit. If it is lost, so is the audit.
  secret: cfaas
  key: master-key
database:
  # A URL such as postgresql://user:password@host/cfaas
  secret: cfaas
  key: database-url
  # Connections that each Gateway, Estimator and fit keeps, and those that it may add when busy.
  # The defaults come to at most (8 + 4 + 2) × 5 = 70.
  poolSize: 3
  poolOverflow: 2
objects:
  # Where tables and models are kept.
  url: s3://cfaas
  # Empty for AWS itself.
  endpoint: ""
  region: us-east-1
  # It has the keys `access-key-id` and `secret-access-key`. Leave it empty to use the service
  # account's identity.
  secret: cfaas

# An authority to trust beside the public ones, for the database, the object store, Redis, the
# collector and the identity provider. The database then needs TLS and a certificate for its name,
# unless its URL gives an `sslmode`.
privateCA:
  # A ConfigMap that holds its certificate, as PEM.
  configMap: ""
  key: ca.crt

# Networks whose X-Forwarded-For is believed. Give the pods' own, which holds Ray's proxies, and
# that of the ingress. It needs `networkPolicy.clients`.
trustedProxies: []
# Origins, such as https://app.example.com, whose pages may call the API.
corsOrigins: []

# Sign-in through OpenID Connect. Each value that is left empty has the service's default.
oidc:
  # Such as https://login.example.com. Empty means that only keys are accepted.
  issuer: ""
  clientId: ""
  # The Secret that holds the client's secret. Empty for a public client.
  secret: ""
  key: oidc-client-secret
  # Of bearer tokens. Default: the client's id.
  audience: ""
  scopes: []
  # The claims that give a person's name, tenant and role.
  nameClaim: ""
  tenantClaim: ""
  roleClaim: ""
  # Such as {claim: groups, value: analysts, tenant: ten_0123, role: viewer}
  grants: []
  sessionHours: 8

# Gateways take every request, and answer from Jacobians.
gateways:
  minReplicas: 2
  maxReplicas: 8
  # Replicas are added while each has more requests than this under way.
  targetOngoingRequests: 4
  cpus: 1
  # At most this many on one pod, so that losing a pod leaves others. 0 means no limit.
  maxPerPod: 1

# Estimators run exact answers, and Jacobians too large for a Gateway.
estimators:
  minReplicas: 1
  maxReplicas: 4
  targetOngoingRequests: 2
  # Ignored when `gpus` is set.
  cpus: 1
  maxPerPod: 0
  # The share of a GPU that each takes, such as 0.25. It needs a worker group with GPUs.
  gpus: 0
  # The most of that GPU's memory that each may use. It is never more than `gpus`.
  gpuMemoryShare: 0.3

fits:
  # Fit jobs under way at once, over all tenants.
  max: 2
  # For each fit, and each shard of one.
  cpus: 1
  # Ray tasks that share the precomputation of a large table's Jacobians.
  shards: 4

# Bytes of models that each replica keeps in memory.
modelCacheBytes: 1073741824

# Each pod's room for uploads under way, compiled kernels and logs. Past it, the pod is evicted.
tmpSize: 10Gi

# The longest that a stopping worker pod waits for its replicas to move. Each stops 45 s before the
# end at the latest, so the rest is the time in which its successor must start.
workerDrainSeconds: 240

# The head runs Ray's control plane, and no replica or fit.
head:
  cpus: 1
  memory: 4Gi
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Pods of each group. Add groups as you like: they share one template.
workerGroups:
  cpu:
    enabled: true
    minReplicas: 2
    maxReplicas: 10
    cpus: 4
    memory: 8Gi
    nodeSelector: {}
    tolerations: []
    # Default: spread over machines.
    affinity: {}
  # A group with GPUs offers Ray no CPUs, so only Estimators run there.
  gpu:
    enabled: false
    minReplicas: 1
    maxReplicas: 4
    cpus: 4
    memory: 16Gi
    gpus: 1
    nodeSelector: {}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    affinity: {}

# Ray adds pods to a group, up to its maxReplicas, when replicas or fits wait for room.
autoscaling:
  enabled: true
  idleSeconds: 300

# With Ray's state in Redis, workers go on answering while the head restarts.
gcsFaultTolerance:
  enabled: false
  # host:port
  redisAddress: ""
  # Empty if Redis has no password.
  secret: ""
  key: redis-password

# Ray's own ports require a token.
rayAuth:
  enabled: true
  # A Secret with the key `auth_token`. Default: KubeRay makes one.
  secret: ""

# Runs `cfaas migrate` before each install and upgrade.
migration:
  enabled: true
  # The upgrade fails after this long, and leaves the running version alone.
  timeoutSeconds: 240

upgrade:
  # How long the old cluster finishes its requests after traffic has moved to the new one.
  drainSeconds: 120

ingress:
  enabled: false
  className: ""
  host: ""
  # The name of a TLS Secret. An ingress needs this or the next.
  tlsSecret: ""
  # What ends TLS in front of the ingress, such as "the load balancer".
  tlsEndsAt: ""
  annotations: {}

networkPolicy:
  enabled: true
  # Each of these three is a list of NetworkPolicy peers.
  # Who may call the API. Empty means anyone.
  clients: []
  # Who may reach Ray's dashboard, through which KubeRay deploys the application.
  operator:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/component: kuberay-operator}
  # Who may read the metrics.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # If any rule is given, pods reach only each other, DNS and these. List the database, the object
  # store, Redis, the collector and, for autoscaling, the Kubernetes API.
  egress: []

disruptionBudget:
  enabled: true
  # Pods of the groups without GPUs that a drain must leave running.
  minAvailable: 1

serviceAccount:
  # For workload identity.
  annotations: {}

podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

telemetry:
  otlp:
    # Such as http://collector:4318. Empty means that nothing is sent.
    endpoint: ""
    # http/protobuf or grpc
    protocol: http/protobuf
    # The share of traces that are kept, unless the caller has decided.
    sampleRatio: 1
    # Send metrics as well as traces.
    metrics: false
  prometheus:
    # Each worker pod serves its replicas' metrics on this port, and its proxy's on 9101. Ray's own
    # metrics then need no token.
    enabled: true
    port: 9464
    # These two need the Prometheus Operator's definitions.
    podMonitor: false
    alerts: false
    # Labels by which your Prometheus selects them.
    labels: {}
    # Where your copy of docs/runbooks.md is published.
    runbookUrl: docs/runbooks.md
  grafana:
    # A ConfigMap for Grafana's sidecar.
    dashboard: false
    labels: {grafana_dashboard: "1"}

# More variables for every Ray container, in Kubernetes' form.
extraEnv: []
