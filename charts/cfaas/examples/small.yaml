# One worker pod, for a trial. It needs 5 CPUs and 11 GiB, and survives no failure without a pause.
gateways: {minReplicas: 1, maxReplicas: 1}
estimators: {minReplicas: 1, maxReplicas: 1}
fits: {max: 1, shards: 1}
head: {memory: 3Gi}
workerGroups:
  cpu: {minReplicas: 1, maxReplicas: 1}
autoscaling: {enabled: false}
disruptionBudget: {enabled: false}
