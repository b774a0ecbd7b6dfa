apiVersion: v2
name: cfaas
description: Counterfactual reasoning as a service, on KubeRay
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
annotations:
  # It must be the version in the image.
  cfaas/ray-version: "2.61.0"
