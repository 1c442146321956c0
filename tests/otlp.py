"""OTLP exports, as plain data that can be sent as JSON or protobuf."""

import base64
import itertools
import json

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

JSON, PROTOBUF = "application/json", "application/x-protobuf"
AGENT = {"gen_ai.operation.name": "invoke_agent"}
CRASHED = {"status": {"code": 2, "message": "it broke"}}
_clock = itertools.count(1_777_000_000 * 10**9, 10**9)


def _value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_value, value))}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": _attributes(value)}}
    return {{bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}[type(value)]: value}


def _attributes(values):
    return [{"key": key, "value": _value(value)} for key, value in values.items() if value is not None]


def _ids(trace, number):
    return {"traceId": f"{trace:032x}", "spanId": f"{number:016x}"} if trace else {}


def span(trace, attributes, number=1, parent=0, **more):
    ends = {"endTimeUnixNano": str(next(_clock)), "parentSpanId": f"{parent:016x}" if parent else ""}
    return {**_ids(trace, number), "name": "work", "attributes": _attributes(attributes), **ends, **more}


def linked_to(trace, number=1):
    return {"links": [_ids(trace, number)]}


def raised(kind, message=""):
    event = {"name": "exception", "attributes": _attributes({"exception.type": kind, "exception.message": message})}
    return {"status": {"code": 2}, "events": [event]}


def as_event(record):
    return {"name": record["eventName"], "attributes": record["attributes"]}


def judged_span(trace, success, domain="refunds", **fields):
    ours = {"success": success, "domain": domain, **fields}
    return span(trace, {f"selfmodel.{name}": value for name, value in ours.items()})


def evaluation(trace, label=None, *, name="settled", score=None, why=None, number=1, **attributes):
    own = {"name": name, "score.label": label, "score.value": score, "explanation": why}
    values = {f"gen_ai.evaluation.{key}": value for key, value in own.items()} | attributes
    event = {"eventName": "gen_ai.evaluation.result", "timeUnixNano": str(next(_clock))}
    return {**_ids(trace, number), **event, "attributes": _attributes(values)}


def export(*records, resource=None):
    """The route and the body. Spans go to traces, and evaluations to logs."""
    is_log = "name" not in records[0]
    outer, inner, items = (
        ("resourceLogs", "scopeLogs", "logRecords") if is_log else ("resourceSpans", "scopeSpans", "spans")
    )
    part = {"resource": {"attributes": _attributes(resource or {})}, inner: [{items: list(records)}]}
    return "logs" if is_log else "traces", {outer: [part]}


def encoded(body, content_type):
    if content_type == JSON:
        return json.dumps(body).encode()

    def with_base64(part):
        return part | {key: base64.b64encode(bytes.fromhex(part[key])).decode() for key in part if key.endswith("Id")}

    message = ExportLogsServiceRequest() if "resourceLogs" in body else ExportTraceServiceRequest()
    return json_format.ParseDict(json.loads(json.dumps(body), object_hook=with_base64), message).SerializeToString()


def send(api, *records, resource=None, content_type=PROTOBUF):
    route, body = export(*records, resource=resource)
    response = api.client.post(f"/v1/{route}", encoded(body, content_type), content_type)
    assert (response.status_code, response["Content-Type"]) == (200, content_type), response.content
    return response
