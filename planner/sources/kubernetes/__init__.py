"""The state of a Kubernetes cluster, through its API server."""

from planner.sources.kubernetes.source import KubernetesSource

__all__ = ["KubernetesSource"]
