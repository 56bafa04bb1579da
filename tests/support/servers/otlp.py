"""Receives OTLP over HTTP, decoded with the protocol's own definitions."""

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.web_server import Reply, WebServer


class Collector(WebServer):
    def __init__(self):
        super().__init__({"/v1/traces": Reply()})

    def spans(self):
        """In Zipkin's JSON, which the packaged Jaeger takes."""
        return [
            _as_zipkin(span, _tags(sender.resource)["service.name"])
            for request in self.requests
            for sender in ExportTraceServiceRequest.FromString(request.body).resource_spans
            for scope in sender.scope_spans
            for span in scope.spans
        ]


def _as_zipkin(span, service):
    failed = span.status.code == span.status.STATUS_CODE_ERROR
    return {
        "traceId": span.trace_id.hex(),
        "id": span.span_id.hex(),
        **({"parentId": span.parent_span_id.hex()} if span.parent_span_id else {}),
        "name": span.name,
        "localEndpoint": {"serviceName": service},
        "timestamp": span.start_time_unix_nano // 1000,
        "duration": (span.end_time_unix_nano - span.start_time_unix_nano) // 1000,
        "tags": _tags(span) | ({"error": span.status.message} if failed else {}),
    }


def _tags(owner):
    return {a.key: str(getattr(a.value, a.value.WhichOneof("value"))) for a in owner.attributes}
