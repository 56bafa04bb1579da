"""Decides from the standard OTEL_* variables whether to trace, before anything is imported."""

import logging
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from planner.worker.monitoring.spans import Tracing

logger = logging.getLogger(__name__)

PROTOCOL = "http/protobuf"


def tracing_if_asked_for() -> "Tracing | None":
    """A mistake in the variables is logged, and never keeps turns from running."""
    exporters = {name.strip() for name in _value("OTEL_TRACES_EXPORTER").split(",")} - {""}
    if _value("OTEL_SDK_DISABLED") == "true" or exporters == {"none"}:
        return None
    if not (exporters or _of_otlp("ENDPOINT")):
        return None
    try:
        if exporters and "otlp" not in exporters:
            raise ValueError("OTEL_TRACES_EXPORTER must be otlp or none")
        if _of_otlp("PROTOCOL") not in ("", PROTOCOL):
            raise ValueError(f"OTEL_EXPORTER_OTLP_PROTOCOL must be {PROTOCOL} (usually port 4318)")
        if not (_of_otlp("ENDPOINT") or "http://").startswith(("http://", "https://")):
            raise ValueError("OTEL_EXPORTER_OTLP_ENDPOINT must start with http:// or https://")

        from planner.worker.monitoring.spans import Tracing

        return Tracing()
    except Exception as error:
        logger.error("No traces are sent: %s", error)
        return None


def _of_otlp(name: str) -> str:
    return _value(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or _value(f"OTEL_EXPORTER_OTLP_{name}")


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()
