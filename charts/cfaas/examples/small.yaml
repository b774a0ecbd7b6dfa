# One worker pod, for a trial. It needs 5 CPUs and 11 GiB, and survives no failure without a pause.
gateways: {minReplicas: 1, maxReplicas: 1}
estimators: {minReplicas: 1, maxReplicas: 1}
fits: {max: 1, shards: 1}
head: {memory: 3Gi}
workerGroups:
  cpu: {minReplicas: 1, maxReplicas: 1}
# No other pod could take its replicas, so there is nothing to wait for.
workerDrainSeconds: 60
autoscaling: {enabled: false}
disruptionBudget: {enabled: false}
