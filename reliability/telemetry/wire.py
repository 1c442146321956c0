"""OTLP over HTTP: unpacking and parsing a request's records one by one, and encoding the reply."""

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

from reliability.telemetry.attributes import is_wanted
from selfmodel_common.errors import InvalidRequest, TooLarge

Signal = Literal["traces", "logs"]

PROTOBUF, JSON = "application/x-protobuf", "application/json"
MAX_BODY = 16 * 1024 * 1024  # The limit holds both before and after unpacking.
MAX_RECORDS = 50_000
# An empty part takes fifty times its size once parsed. These limits bound the memory for a body full of empty parts.
_MAX_PARTS = 500_000
_MAX_PROTOBUF_RECORD = 4 * 1024 * 1024
_TOO_MANY = f"An export can have {MAX_RECORDS:,} records and {_MAX_PARTS:,} attributes at most. Export smaller batches."
_JSON_NAMES = {"traces": ("resourceSpans", "scopeSpans", "spans"), "logs": ("resourceLogs", "scopeLogs", "logRecords")}
_MALFORMED = (AttributeError, DecodeError, json_format.Error, KeyError, OverflowError, TypeError, ValueError)
_IDS = ("traceId", "spanId", "parentSpanId")


class Unreadable(NamedTuple):
    why: str


class _Oversized(ValueError):
    pass


class Group(NamedTuple):
    resource: Resource
    records: list[Any]  # Spans or log records, or `Unreadable`.


def _layer_type() -> type[Any]:
    """Build a message type that reads fields 1 and 2 as raw bytes.

    A request, a resource's part and a scope's part all keep their content in those fields. As bytes, the records can be
    counted before they are parsed, and a bad record does not spoil the others.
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
    room = _Room()
    parts_of, parse = (_json_parts, _from_json) if content_type == JSON else (_protobuf_parts, _from_protobuf)
    try:
        return [
            Group(room.for_parsed(parse(Resource, resource)), [_record(parse, kind, raw, room) for raw in records])
            for resource, records in list(parts_of(body, signal, room))
        ]
    except RecursionError as error:
        raise InvalidRequest("The body is nested too deeply.") from error
    except _MALFORMED as error:
        raise InvalidRequest(f"The body is no OTLP export of {signal} in {content_type}.") from error


class _Room:
    """Enforces an export's size limits. Each method counts its argument, and returns it or raises TooLarge."""

    def __init__(self) -> None:
        self._parts = self._records = 0

    def for_parts(self, parts: Any) -> Any:
        self._parts += len(parts)
        if self._parts > _MAX_PARTS or self._records > MAX_RECORDS:
            raise TooLarge(_TOO_MANY)
        return parts

    def for_records(self, records: Any) -> Any:
        self._records += len(records)
        return self.for_parts(records)

    def for_parsed(self, record: Any) -> Any:
        for each in (record, *self.for_parts(getattr(record, "events", ()))):
            self.for_parts(each.attributes)
        self.for_parts(getattr(record, "links", ()))
        return record


def _protobuf_parts(body: bytes, signal: Signal, room: _Room) -> Iterator[tuple[Any, list[Any]]]:
    for part in map(_Layer.FromString, room.for_parts(_Layer.FromString(body).first)):
        scopes = map(_Layer.FromString, room.for_parts(part.second))
        yield part.first[0] if part.first else b"", [raw for scope in scopes for raw in room.for_records(scope.second)]


def _from_protobuf(kind: type[Message], raw: Any) -> Message:
    if len(raw) > _MAX_PROTOBUF_RECORD:
        raise _Oversized
    return kind.FromString(raw)


def _json_parts(body: bytes, signal: Signal, room: _Room) -> Iterator[tuple[Any, list[Any]]]:
    if body.count(b"{") + body.count(b"[") > 2 * _MAX_PARTS:
        raise TooLarge(_TOO_MANY)
    resources, scopes, records = _JSON_NAMES[signal]
    for part in room.for_parts(_listed(json.loads(body), resources)):
        in_scopes = room.for_parts(_listed(part, scopes))
        found = [raw for scope in in_scopes for raw in room.for_records(_listed(scope, records))]
        yield part.get("resource") or {}, found


def _listed(parent: object, name: str) -> list[Any]:
    items = (parent.get(name) or []) if isinstance(parent, dict) else None
    if not isinstance(items, list):
        raise TypeError(name)
    return items


def _from_json(kind: type[Message], raw: Any) -> Message:
    # Parse only the wanted attributes, so that a broken character in a prompt does not lose the record's result.
    attributes = [each for each in _listed(raw, "attributes") if is_wanted(each["key"])]
    # OTLP writes ids in hex, where protobuf's JSON has base64.
    ids = {name: base64.b64encode(bytes.fromhex(raw[name])).decode() for name in _IDS if raw.get(name)}
    used = raw | ids | {"attributes": attributes, "links": [], "body": None}
    return json_format.ParseDict(used, kind(), ignore_unknown_fields=True)


def _record(parse: Callable[[type[Message], Any], Message], kind: type[Message], raw: object, room: _Room) -> Any:
    try:
        return room.for_parsed(parse(kind, raw))
    except _Oversized:
        return Unreadable(f"is larger than {_MAX_PROTOBUF_RECORD // 1024**2} MB")
    except _MALFORMED:
        return Unreadable("is not valid OTLP")


def reply_body(signal: Signal, content_type: str, rejected: int = 0, problem: str = "") -> bytes:
    message: Any = ExportTraceServiceResponse() if signal == "traces" else ExportLogsServiceResponse()
    if rejected:
        setattr(message.partial_success, "rejected_spans" if signal == "traces" else "rejected_log_records", rejected)
        message.partial_success.error_message = problem
    return (
        json_format.MessageToJson(message, indent=None).encode()
        if content_type == JSON
        else message.SerializeToString()
    )


def refusal_body(message: str) -> bytes:
    """Return the `google.rpc.Status` that refuses a protobuf request. A status keeps its message in field 2."""
    return bytes(_Layer(second=[message.encode()]).SerializeToString())
