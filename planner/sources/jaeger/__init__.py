"""Traces and service dependencies from Jaeger."""

from planner.sources.jaeger.source import JaegerSource

__all__ = ["JaegerSource"]
