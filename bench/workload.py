"""The made-up outcomes and metrics that the benchmark sends."""

import itertools
import json
import random
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

YEAR = timedelta(days=365)
MAIN = "main"
SPANS_PER_EXPORT = 500

_PROMPT = json.dumps([{"role": "user", "parts": [{"type": "text", "content": "Where is my order? " * 50}]}])
_dice = random.Random(1)
_serial = itertools.count()


def outcome(domain: str = "", **fields: object) -> dict[str, object]:
    """With an id, a lesson, a host and a model. 60% succeed, so domains are weak and fill the prompt."""
    success = _dice.random() < 0.6
    return {
        "id": f"{_dice.getrandbits(128):032x}",
        "domain": domain or f"domain-{_dice.randrange(5)}",
        "success": success,
        "strategy" if success else "failurePattern": f"the lesson that came up as number {_dice.randrange(10)}",
        "host": f"host-{_dice.randrange(4)}",
        "model": f"model-{_dice.randrange(2)}",
        **fields,
    }


def live_outcome() -> dict[str, object]:
    """Also with a label, and in a session of about twenty outcomes, which a trial needs."""
    return outcome(labels={"prompt": f"v{_dice.randrange(2)}"}, sessionId=f"session-{next(_serial) // 20}")


def live_batch() -> object:
    return {"outcomes": [live_outcome() for _ in range(1000)]}


def metric() -> dict[str, object]:
    return {"key": "score", "value": _dice.random(), "step": next(_serial), "timestamp": time.time_ns() // 10**6}


def span_export() -> bytes:
    """Whole traces of ten spans: an agent's run with its result, three model calls and six tool calls."""
    export = ExportTraceServiceRequest()
    part = export.resource_spans.add()
    part.resource.attributes.add(key="service.name").value.string_value = "bench"
    spans, now = part.scope_spans.add().spans, time.time_ns()
    for _ in range(SPANS_PER_EXPORT // 10):
        trace, root, sent = _dice.randbytes(16), _dice.randbytes(8), outcome()
        lesson = "strategy" if sent["success"] else "failure_pattern"
        result = {
            "domain": sent["domain"],
            "success": sent["success"],
            lesson: sent.get("strategy") or sent["failurePattern"],
        }
        run: dict[str, object] = {
            "gen_ai.operation.name": "invoke_agent",
            **{f"selfmodel.{name}": each for name, each in result.items()},
        }
        call: dict[str, object] = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": sent["model"],
            "gen_ai.input.messages": _PROMPT,
        }
        tool: dict[str, object] = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search"}
        for attributes in [*[call, tool, tool] * 3, run]:
            span_id, parent = (root, b"") if attributes is run else (_dice.randbytes(8), root)
            span = spans.add(trace_id=trace, span_id=span_id, parent_span_id=parent, name="work")
            span.start_time_unix_nano, span.end_time_unix_nano = now - 10**9, now
            for key, value in attributes.items():
                setattr(
                    span.attributes.add(key=key).value,
                    "bool_value" if isinstance(value, bool) else "string_value",
                    value,
                )
    return export.SerializeToString()


def mostly_main(number: int) -> dict[str, object]:
    """Six samples in ten belong to one domain, and the rest to four others."""
    return outcome(MAIN if number % 10 < 6 else f"other-{number % 10}")


def write_history(file: Path, size: int, outcome_for: Callable[[int], dict[str, object]]) -> Path:
    """A JSON Lines file of outcomes, spread evenly over the past year."""
    start = datetime.now(UTC) - YEAR
    with file.open("w") as lines:
        for number in range(size):
            print(json.dumps({**outcome_for(number), "occurredAt": str(start + YEAR * number / size)}), file=lines)
    return file
