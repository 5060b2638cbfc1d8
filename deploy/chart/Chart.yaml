apiVersion: v2
name: tenure
description: Self-service quota, namespaces and access for organisations that share Kubernetes clusters
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
