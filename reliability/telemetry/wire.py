"""OTLP over HTTP: a body's records, one by one, and the reply."""

import base64
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from google.protobuf import descriptor_pb2, json_format, message_factory
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from selfmodel_common.errors import InvalidRequest, TooLarge

Signal = Literal["traces", "logs"]

PROTOBUF, JSON = "application/x-protobuf", "application/json"
MAX_BODY = 16 * 1024 * 1024  # Packed or unpacked.
MAX_RECORDS = 50_000
_MAX_RECORD_PARTS = 2000  # Attributes or events. The SDKs send 128 at most, unless told otherwise.
_JSON_NAMES = {"traces": ("resourceSpans", "scopeSpans", "spans"), "logs": ("resourceLogs", "scopeLogs", "logRecords")}
_IDS = ("traceId", "spanId", "parentSpanId")


class Unreadable(NamedTuple):
    why: str


class Group(NamedTuple):
    resource: Resource
    records: list[Any]  # Spans or log records, or `Unreadable`.


def _layer_type() -> type[Any]:
    """A request, a resource's part and a scope's part all keep their content in fields 1 and 2.

    Reading those as bytes lets the records be counted before they are parsed, and a bad one cost only itself.
    """
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="layer.proto")
    file.message_type.add(name="Layer").field.extend(
        field(name=name, number=number, type=field.TYPE_BYTES, label=field.LABEL_REPEATED)
        for number, name in enumerate(["first", "second"], 1)
    )
    return message_factory.GetMessageClass(
        DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name["Layer"]
    )


_Layer = _layer_type()


def unpacked(body: bytes, content_encoding: str) -> bytes:
    packing = content_encoding.strip().lower()
    try:
        if packing == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY + 1)
        elif packing == "deflate":
            body = _inflated(body)
        elif packing not in ("", "identity"):
            raise InvalidRequest("Content-Encoding must be gzip or deflate, or absent.")
    except (EOFError, OSError, zlib.error) as error:
        raise InvalidRequest(f"The body is not valid {packing}.") from error
    if len(body) > MAX_BODY:
        raise TooLarge(f"A body can unpack to {MAX_BODY // 1024**2} MB at most. Export smaller batches.")
    return body


def _inflated(body: bytes) -> bytes:
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(body, MAX_BODY + 1)
    if not inflater.eof and len(inflated) <= MAX_BODY:
        raise EOFError
    return inflated


def groups_in(body: bytes, content_type: str, signal: Signal) -> list[Group]:
    if content_type not in (PROTOBUF, JSON):
        raise InvalidRequest(f"Content-Type must be {PROTOBUF} or {JSON}.")
    kind = Span if signal == "traces" else LogRecord
    parse: Callable[[type[Message], Any], Any] = (
        _from_json if content_type == JSON else lambda of, raw: of.FromString(raw)
    )
    room = _Room()
    try:
        parts = _json_parts(body, signal, room) if content_type == JSON else _protobuf_parts(body, room)
        return [
            Group(_within_limits(parse(Resource, resource)), [_record(parse, kind, raw) for raw in records])
            for resource, records in list(parts)
        ]
    except RecursionError as error:
        raise InvalidRequest("The body is nested too deeply.") from error
    except (DecodeError, json_format.Error, TypeError, ValueError) as error:
        raise InvalidRequest(f"The body is no OTLP export of {signal} in {content_type}.") from error


class _Room:
    def __init__(self) -> None:
        self._left = 3 * MAX_RECORDS  # For resources and scopes, since each record may have its own.
        self._records = 0

    def for_parts(self, parts: Any) -> Any:
        self._left -= len(parts)
        if self._left < 0 or self._records > MAX_RECORDS:
            raise TooLarge(f"An export can have {MAX_RECORDS:,} records at most. Export smaller batches.")
        return parts

    def for_records(self, records: Any) -> Any:
        self._records += len(records)
        return self.for_parts(records)


def _protobuf_parts(body: bytes, room: _Room) -> Iterator[tuple[Any, list[Any]]]:
    for part in map(_Layer.FromString, room.for_parts(_Layer.FromString(body).first)):
        scopes = map(_Layer.FromString, room.for_parts(part.second))
        yield part.first[0] if part.first else b"", [raw for scope in scopes for raw in room.for_records(scope.second)]


def _json_parts(body: bytes, signal: Signal, room: _Room) -> Iterator[tuple[Any, list[Any]]]:
    resources, scopes, records = _JSON_NAMES[signal]
    for part in room.for_parts(_listed(json.loads(body), resources)):
        in_scopes = room.for_parts(_listed(part, scopes))
        yield (
            part.get("resource") or {},
            [raw for scope in in_scopes for raw in room.for_records(_listed(scope, records))],
        )


def _listed(parent: object, name: str) -> list[Any]:
    items = (parent.get(name) or []) if isinstance(parent, dict) else None
    if not isinstance(items, list):
        raise TypeError(name)
    return items


def _from_json(kind: type[Message], raw: object) -> Message:
    if (
        not isinstance(raw, dict)
        or max(len(_listed(raw, name)) for name in ("attributes", "events")) > _MAX_RECORD_PARTS
    ):
        raise TypeError("record")
    # OTLP writes ids in hex, where protobuf's JSON has base64.
    ids = {name: base64.b64encode(bytes.fromhex(raw[name])).decode() for name in _IDS if raw.get(name)}
    return json_format.ParseDict(raw | ids | {"links": [], "body": None}, kind(), ignore_unknown_fields=True)


def _record(parse: Callable[[type[Message], Any], Any], kind: type[Message], raw: object) -> Any:
    try:
        return _within_limits(parse(kind, raw))
    except (DecodeError, json_format.Error, TypeError, ValueError):
        return Unreadable(f"is not valid OTLP, or has more than {_MAX_RECORD_PARTS:,} attributes or events")


def _within_limits(record: Any) -> Any:
    events = getattr(record, "events", ())
    if len(events) > _MAX_RECORD_PARTS or any(len(each.attributes) > _MAX_RECORD_PARTS for each in (record, *events)):
        raise ValueError("too many parts")
    return record


def reply(signal: Signal, content_type: str, rejected: int = 0, problem: str = "") -> bytes:
    message: Any = ExportTraceServiceResponse() if signal == "traces" else ExportLogsServiceResponse()
    if rejected:
        setattr(message.partial_success, "rejected_spans" if signal == "traces" else "rejected_log_records", rejected)
        message.partial_success.error_message = problem
    return (
        json_format.MessageToJson(message, indent=None).encode()
        if content_type == JSON
        else message.SerializeToString()
    )


def status(message: str) -> bytes:
    """The `google.rpc.Status` with which a request in protobuf is refused. Its message is field 2."""
    return bytes(_Layer(second=[message.encode()]).SerializeToString())
