"""Reading the file that `promptfoo eval --output FILE.json` writes."""

import json
import re
from typing import Any

from reliability.imports.formats.json_rows import OpenJson, objects_at
from reliability.imports.formats.json_stream import LongList
from reliability.imports.formats.source import Record, Records, Source, inside, short_labels, text_at, tool_fields
from selfmodel_common.names import digest, fitted
from selfmodel_common.shared.secret_shapes import masked

_NOT_ZERO = re.compile(r"[0.]*[1-9]")
_PROVIDER_ERROR = "2"  # The `failureReason` of a test whose provider failed, so that no assertion was tried.


def is_promptfoo_output(outline: object) -> bool:
    return isinstance(inside(outline, "results", "results"), LongList) and bool(
        text_at(outline, "results", "timestamp")
    )


class PromptfooOutput(Source):
    format = "promptfoo output"

    def __init__(self, outline: dict[str, Any], opened: OpenJson) -> None:
        self.opened = opened
        self.domain = text_at(outline, "config", "description").strip() or "promptfoo"
        self.at = text_at(outline, "results", "timestamp")
        self.run = fitted(text_at(outline, "evalId") or f"{self.domain} {self.at}", 255)

    def records(self) -> Records:
        for number, (place, result) in enumerate(objects_at(self.opened, "Result", "results", "results")):
            model = text_at(result, "provider", "id")
            fields = tool_fields(domain=self.domain, task=_task(result), failure=_failure(result), model=model) | {
                "id": fitted(text_at(result, "id") or f"{self.run}-{number}", 255),
                "success": result.get("success"),
                "voided": result.get("failureReason") == _PROVIDER_ERROR,
                "occurredAt": self.at,
                "labels": short_labels(inside(result, "testCase", "metadata")),
                **_usage(result),
            }
            yield Record(place, result, fields)


def _usage(result: dict[str, Any]) -> dict[str, object]:
    """promptfoo writes 0 for what it does not know, such as a model's price. A cached reply used nothing this time."""
    given = {
        "seconds": text_at(result, "latencyMs") + "e-3",
        "tokens": text_at(result, "response", "tokenUsage", "total"),
        "cost": text_at(result, "cost"),
    }
    is_cached = inside(result, "response", "cached") is True
    return {name: text for name, text in given.items() if not is_cached and _NOT_ZERO.match(text)}


def _task(result: dict[str, Any]) -> str:
    """Return a name for the test. `testIdx` is the last resort, since it shifts with --repeat or an added test."""
    if description := text_at(result, "testCase", "description").strip():
        return description
    if variables := short_labels(inside(result, "testCase", "vars")):
        named = ", ".join(f"{name}={value}" for name, value in sorted(variables.items()))
        test = [inside(result, "testCase", part) for part in ("vars", "assert")]
        return f"{masked(named, 100)} ({digest(json.dumps(test, sort_keys=True, default=str))[:6]})"
    return text_at(result, "testIdx")


def _failure(result: dict[str, Any]) -> str:
    if result.get("success") is True:
        return ""
    parts = inside(result, "gradingResult", "componentResults")
    failed = [each for each in parts if inside(each, "pass") is False] if isinstance(parts, list) else []
    reasons = "\n".join(text_at(each, "reason") for each in failed).strip()
    return reasons or text_at(result, "gradingResult", "reason") or text_at(result, "error")
