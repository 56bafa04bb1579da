"""Keeps secrets out of the log, tracebacks included."""

import logging

from planner.tools.redaction import redact_text


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact_text(super().format(record))
