"""OTLP over HTTP: unpacking and parsing a request's records one by one, and encoding the reply."""

import base64
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from reliability.telemetry.attributes import is_wanted
from reliability.telemetry.protobuf_fields import fields_in
from selfmodel_common.errors import InvalidRequest, TooLarge

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Signal = Literal["traces", "logs"]

PROTOBUF, JSON = "application/x-protobuf", "application/json"
MAX_BODY = 64 * 1024 * 1024  # The limit holds both before and after unpacking.
MAX_RECORDS = 50_000
# An empty part takes fifty times its size once parsed. These limits bound the memory for a body full of empty parts.
_MAX_PARTS = 1_000_000
_MAX_JSON_MARKS = 4 * _MAX_PARTS  # An attribute has two braces and two commas.
_MAX_PROTOBUF_RECORD = 4 * 1024 * 1024
_LONG_FIELD = 16 * 1024
_TOO_MANY = f"An export can have {MAX_RECORDS:,} records and {_MAX_PARTS:,} attributes at most. Export smaller batches."
_JSON_NAMES = {"traces": ("resourceSpans", "scopeSpans", "spans"), "logs": ("resourceLogs", "scopeLogs", "logRecords")}
_MALFORMED = (AttributeError, DecodeError, json_format.Error, KeyError, OverflowError, TypeError, ValueError)
_IDS = ("traceId", "spanId", "parentSpanId")
# Everything up to the next bracket, brace or comma that is not inside a string.
_JSON_MARK = re.compile(rb'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+"?)*+.?', re.DOTALL)


class Unreadable(NamedTuple):
    why: str


class _Oversized(ValueError):
    pass


class Group(NamedTuple):
    resource: Resource
    records: list[Any]  # Spans or log records, or `Unreadable`.


def unpacked(body: bytes, content_encoding: str) -> bytes:
    packing = content_encoding.strip().lower()
    try:
        if packing == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY + 1)
        elif packing == "zstd":
            body = zstd.ZstdFile(io.BytesIO(body)).read(MAX_BODY + 1)
        elif packing in ("deflate", "zlib"):
            body = _inflated(body)
        elif packing not in ("", "identity"):
            raise InvalidRequest("Content-Encoding must be gzip, deflate or zstd, or absent.")
    except (EOFError, OSError, zlib.error, zstd.ZstdError) as error:
        raise InvalidRequest(f"The body is not valid {packing}.") from error
    if len(body) > MAX_BODY:
        raise TooLarge(f"A body can unpack to {MAX_BODY // 1024**2} MB at most. Export smaller batches.")
    return body


def _inflated(body: bytes) -> bytes:
    has_header = int.from_bytes(body[:2]) % 31 == 0 and body[:1].hex().endswith("8")  # Some senders leave it out.
    inflater = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    inflated = inflater.decompress(body, MAX_BODY + 1)
    if not inflater.eof and len(inflated) <= MAX_BODY:
        raise EOFError
    return inflated


def groups_in(body: bytes, content_type: str, signal: Signal) -> list[Group]:
    if content_type not in (PROTOBUF, JSON):
        raise InvalidRequest(f"Content-Type must be {PROTOBUF} or {JSON}.")
    kind = Span if signal == "traces" else LogRecord
    room = _Room()
    parts_of = _json_parts if content_type == JSON else _protobuf_parts
    parse = _from_json if content_type == JSON else partial(_from_protobuf, room=room)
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
    """Yield the records as bytes, so that they are counted before they are parsed and a bad one spoils no other."""

    def numbered(number: int, message: memoryview) -> list[memoryview]:
        return [each.content for each in _counted(fields_in(message), room) if each.number == number]

    for part in numbered(1, memoryview(body)):
        records = [raw for scope in numbered(2, part) for raw in room.for_records(numbered(2, scope))]
        yield next(iter(numbered(1, part)), b""), records


def _counted(parts: Iterable[Any], room: _Room) -> Iterator[Any]:
    for part in parts:
        room.for_parts([part])
        yield part


def _from_protobuf(kind: type[Message], raw: Any, room: _Room) -> Message:
    if len(raw) > _MAX_PROTOBUF_RECORD:  # Its bulk is a prompt or an image, which is not worth losing its result for.
        raw = b"".join(each.whole for each in _counted(fields_in(raw), room) if len(each.whole) <= _LONG_FIELD)
    if len(raw) > _MAX_PROTOBUF_RECORD:
        raise _Oversized
    return kind.FromString(bytes(raw))


def _json_parts(body: bytes, signal: Signal, room: _Room) -> Iterator[tuple[Any, list[Any]]]:
    # The quick count includes the marks inside prompts, so it can only rule a body in.
    may_be_crowded = sum(map(body.count, b"[{,")) > _MAX_JSON_MARKS
    if may_be_crowded and any(islice(_JSON_MARK.finditer(body), _MAX_JSON_MARKS, None)):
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
    parts = {name: list(map(_used_of, _listed(raw, name))) for name in ("events", "links")}
    return json_format.ParseDict(_used_of(raw) | parts | {"body": None}, kind(), ignore_unknown_fields=True)


def _used_of(raw: Any) -> Any:
    # Parse only the wanted attributes, so that a broken character in a prompt does not lose the record's result.
    attributes = [each for each in _listed(raw, "attributes") if is_wanted(each["key"])]
    # OTLP writes ids in hex. Protobuf's own JSON, which some senders use, has base64.
    hexadecimal = [name for name in _IDS if raw.get(name) and not raw[name].endswith("=")]
    ids = {name: base64.b64encode(bytes.fromhex(raw[name])).decode() for name in hexadecimal}
    return raw | ids | {"attributes": attributes}


def _record(parse: Callable[[type[Message], Any], Message], kind: type[Message], raw: object, room: _Room) -> Any:
    try:
        return room.for_parsed(parse(kind, raw))
    except _Oversized:
        return Unreadable(f"is larger than {_MAX_PROTOBUF_RECORD // 1024**2} MB without its long texts")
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
    """Return the `google.rpc.Status` that refuses a protobuf request. A span's status has the same `message` field."""
    return Status(message=message).SerializeToString()
