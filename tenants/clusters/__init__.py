"""The cluster registry, its credentials and the one Kubernetes adapter."""
