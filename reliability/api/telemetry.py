"""The routes for OTLP over HTTP. An exporter adds these paths to OTEL_EXPORTER_OTLP_ENDPOINT by itself."""

import json
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from ninja import Router

from inventory.agents.callers import ApiRequest
from reliability.telemetry.receiving import receive
from reliability.telemetry.wire import JSON, PROTOBUF, Signal, refusal_body, reply_body
from selfmodel_common.api import raw_body, replies

router = Router(tags=["OpenTelemetry"])

_ANY_OBJECT = {JSON: {"schema": {"type": "object"}}, PROTOBUF: {}}
_OTLP = raw_body(JSON, PROTOBUF) | {
    "responses": {status: {"content": _ANY_OBJECT} for status in (200, 400, 401, 403, 413, 429, 503)}
}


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
    receipt = receive(
        caller=request.auth, signal=signal, body=request.read(), content_type=content_type, content_encoding=packing
    )
    return HttpResponse(reply_body(signal, content_type, *receipt), content_type)


def is_export(request: HttpRequest) -> bool:
    return request.path_info.endswith(("/v1/traces", "/v1/logs", "/v1/metrics"))


def in_callers_format(request: HttpRequest, reply: HttpResponse) -> HttpResponse:
    """OTLP answers protobuf with protobuf, even when the key is wrong or the database is down."""
    if is_export(request) and request.content_type == PROTOBUF and reply.status_code >= HTTPStatus.BAD_REQUEST:
        reply.content, reply["Content-Type"] = refusal_body(json.loads(reply.content)["message"]), PROTOBUF
    return reply
