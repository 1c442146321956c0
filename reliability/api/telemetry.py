"""The routes for OTLP over HTTP. An exporter adds these paths to OTEL_EXPORTER_OTLP_ENDPOINT by itself."""

from django.http import HttpResponse
from ninja import Router

from inventory.agents.callers import ApiRequest
from reliability.telemetry.receiving import receive
from reliability.telemetry.wire import JSON, PROTOBUF, Signal, refusal_body, reply_body
from selfmodel_common.api import raw_body, replies
from selfmodel_common.errors import Refusal

router = Router(tags=["OpenTelemetry"])

_ANY_OBJECT = {JSON: {"schema": {"type": "object"}}, PROTOBUF: {}}
_OTLP = raw_body(JSON, PROTOBUF) | {"responses": {status: {"content": _ANY_OBJECT} for status in (200, 400, 413)}}


@router.post("/traces", response=replies(None), url_name="traces", openapi_extra=_OTLP)
def export_traces(request: ApiRequest) -> HttpResponse:
    return _receive(request, "traces")


@router.post("/logs", response=replies(None), url_name="logs", openapi_extra=_OTLP)
def export_logs(request: ApiRequest) -> HttpResponse:
    return _receive(request, "logs")


@router.post("/metrics", response=replies(None), url_name="metrics", openapi_extra=_OTLP)
def export_metrics(request: ApiRequest) -> HttpResponse:
    """Metrics are accepted and dropped, so that one endpoint serves all of an exporter's signals."""
    request.read()
    return HttpResponse(b"{}", JSON) if request.content_type == JSON else HttpResponse(b"", PROTOBUF)


def _receive(request: ApiRequest, signal: Signal) -> HttpResponse:
    content_type, packing = request.content_type or "", request.headers.get("Content-Encoding", "")
    try:
        receipt = receive(
            caller=request.auth, signal=signal, body=request.read(), content_type=content_type, content_encoding=packing
        )
    except Refusal as refusal:
        if content_type != PROTOBUF:
            raise
        return HttpResponse(refusal_body(refusal.message), PROTOBUF, refusal.status)
    return HttpResponse(reply_body(signal, content_type, *receipt), content_type)
