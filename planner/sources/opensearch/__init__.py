"""Log search in OpenSearch or Elasticsearch."""

from planner.sources.opensearch.source import OpenSearchSource

__all__ = ["OpenSearchSource"]
