import gzip
import json
import zlib
from functools import partial

import pytest
from django.db import OperationalError
from django.test import Client
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from reliability.telemetry import receiving, wire
from reliability.telemetry.wire import MAX_BODY
from tests.api_cast import samples
from tests.otlp import JSON, PROTOBUF, encoded, evaluation, export, judged_span, send, span


def post(api, body, content_type=PROTOBUF, route="traces", **headers):
    return api.client.post(f"/v1/{route}", body, content_type, headers=headers)


@pytest.mark.parametrize(
    ("packing", "pack"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", partial(zlib.compress, wbits=-zlib.MAX_WBITS)),
        ("zlib", zlib.compress),
        ("zstd", wire.zstd.compress),
    ],
)
@pytest.mark.parametrize("content_type", [JSON, PROTOBUF])
def test_a_body_may_be_packed(api, packing, pack, content_type):
    body = pack(encoded(export(judged_span(1, True))[1], content_type))
    assert post(api, body, content_type, content_encoding=packing).status_code == 200
    assert len(samples(api)) == 1


@pytest.mark.parametrize(("content_type", "reply"), [(JSON, b"{}"), (PROTOBUF, b"")])
def test_metrics_are_accepted_and_dropped(api, content_type, reply):
    response = post(api, b"anything", content_type, "metrics")
    assert (response.status_code, response.content, response["Content-Type"]) == (200, reply, content_type)


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (judged_span(2, "maybe"), "selfmodel.success must be true or false, not “maybe”"),
        (judged_span(2, True, "x" * 101), "its domain must be at most 100 characters"),
        (judged_span(2, True, url="javascript:alert(1)"), "its url must be an http or https address"),
        (judged_span(2, True) | {"traceId": "0102"}, "has no valid trace id"),
        (judged_span(2, True) | {"traceId": "not hex"}, "is not valid OTLP"),
        (judged_span(2, True) | {"attributes": [{"key": 5}]}, "is not valid OTLP"),
        ("text", "is not valid OTLP"),
    ],
)
def test_a_bad_span_is_named_and_costs_only_itself(api, bad, complaint):
    partial = send(api, judged_span(1, True), bad, judged_span(3, False), content_type=JSON).json()["partialSuccess"]
    assert int(partial["rejectedSpans"]) == 1
    assert partial["errorMessage"].startswith("Span 2 ")
    assert complaint in partial["errorMessage"]
    assert len(samples(api)) == 2


def test_in_protobuf_too_even_with_text_that_is_not_utf_8(api):
    body = encoded(export(judged_span(1, True, "XXXX"), judged_span(2, True))[1], PROTOBUF).replace(
        b"XXXX", b"\xff" * 4
    )
    assert ExportTraceServiceResponse.FromString(post(api, body).content).partial_success.rejected_spans == 1
    assert len(samples(api)) == 1


def test_half_a_character_in_a_prompt_costs_no_verdict(api):
    send(api, span(1, {"prompt": "\ud83d", "selfmodel.success": True, "selfmodel.domain": "a"}), content_type=JSON)
    assert len(samples(api)) == 1


def test_an_evaluation_needs_a_name(api):
    reply = send(api, evaluation(0, "pass", name=None), evaluation(0, "pass"), content_type=JSON).json()
    assert int(reply["partialSuccess"]["rejectedLogRecords"]) == 1
    assert len(samples(api)) == 1


def test_a_long_explanation_is_shortened_and_not_lost(api):
    send(api, evaluation(0, "fail", why="word " * 1000))
    assert len(samples(api)[0]["failurePattern"]) == 2000


@pytest.mark.parametrize(
    ("body", "content_type", "packing", "status", "complaint"),
    [
        (b"\xff\xff", PROTOBUF, "", 400, "no OTLP export of traces"),
        (b"\n\x05ab", PROTOBUF, "", 400, "no OTLP export of traces"),
        (b"{}", JSON, "zstd", 400, "not valid zstd"),
        (b"[1]", JSON, "", 400, "no OTLP export of traces"),
        (b'{"resourceSpans": [{"scopeSpans": 5}]}', JSON, "", 400, "no OTLP export of traces"),
        (b"[" * 100_000, JSON, "", 400, "nested too deeply"),
        (b"{}", "text/plain", "", 400, "Content-Type must be"),
        (b"{}", JSON, "br", 400, "Content-Encoding must be"),
        (b"{}", JSON, "gzip", 400, "not valid gzip"),
        (
            zlib.compress(encoded(export(judged_span(1, True))[1], PROTOBUF))[:-5],
            PROTOBUF,
            "deflate",
            400,
            "not valid deflate",
        ),
        (gzip.compress(bytes(MAX_BODY + 1)), PROTOBUF, "gzip", 413, "unpack to 64 MB at most"),
        (b"\n\x00" * 1_000_001, PROTOBUF, "", 413, "1,000,000 attributes at most"),
        (b"[" + b"{}," * 2_000_000, JSON, "", 413, "1,000,000 attributes at most"),
        (b'{"resourceSpans":[{"scopeSpans":[{"spans":[' + b"0," * 50_000 + b"0]}]}]}", JSON, "", 413, "50,000 records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_export_is_refused_and_shows_on_the_agents_page(
    api, viewer, body, content_type, packing, status, complaint
):
    response = post(api, body, content_type, content_encoding=packing)
    assert response.status_code == status
    assert complaint.encode() in response.content
    assert complaint in viewer.get(f"/sources/telemetry/{api.agent.pk}/").text


@pytest.mark.parametrize("content_type", [JSON, PROTOBUF])
def test_a_default_batch_of_long_prompts_is_taken(api, content_type):
    prompt = {"gen_ai.input.messages": '{"a":[1,2,3]},' * 2500}
    send(api, *(span(1, prompt, 2 + n, 1) for n in range(511)), judged_span(1, True), content_type=content_type)
    assert len(samples(api)) == 1


def test_a_span_with_a_huge_prompt_keeps_its_result(api):
    huge = span(1, {"image": "x" * 5_000_000, "selfmodel.success": True, "selfmodel.domain": "a"})
    crowded = span(2, {str(n): "x" * 10_000 for n in range(500)})
    assert b"Span 2 is larger than 4 MB" in send(api, huge, crowded).content
    assert len(samples(api)) == 1


def test_json_may_have_protobufs_own_ids(api):
    message = ExportTraceServiceRequest.FromString(encoded(export(judged_span(1, True))[1], PROTOBUF))
    assert post(api, json.dumps(json_format.MessageToDict(message)), JSON).json() == {}
    assert samples(api)[0]["task"] == f"{1:032x}"


@pytest.mark.parametrize("route", ["traces", "logs", "metrics"])
def test_every_refusal_of_protobuf_is_protobuf(api, route):
    unknown = Client().post(f"/v1/{route}", b"\n\x00", PROTOBUF)
    large = post(api, b"\n\x00", route=route, content_length=str(MAX_BODY + 1))
    for reply, status, words in [(unknown, 401, "The key is missing"), (large, 413, "A body can be 64 MB")]:
        assert (reply.status_code, reply["Content-Type"]) == (status, PROTOBUF)
        assert Status.FromString(reply.content).message.startswith(words)


def test_an_outage_is_answered_so_that_an_exporter_tries_again(api, monkeypatch):
    def locked(*_):
        raise OperationalError("database is locked")

    monkeypatch.setattr(receiving, "decide_due", locked)
    reply = post(api, encoded(export(judged_span(1, True))[1], PROTOBUF))
    assert (reply.status_code, reply["Content-Type"], reply["Retry-After"]) == (503, PROTOBUF, "2")
