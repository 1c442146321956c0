"""Reading promptfoo's results: the file of `promptfoo eval --output FILE.json`, or the summary from its Node API."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from reliability.imports.formats.json_rows import JsonList
from reliability.imports.formats.json_stream import LongList
from reliability.imports.formats.source import inside, short_labels, text_at
from reliability.imports.formats.tool_runs import JsonFile, Result, Tally, ToolRun, count_at, disagreement
from selfmodel_common.names import digest, fitted
from selfmodel_common.shared.secret_shapes import mask, masked

_NOT_ZERO = re.compile(r"[0.]*[1-9]")
_ERROR = 2  # The `failureReason` of a test whose provider or grader raised an error.
_STOPPED = ("Evaluation exceeded max duration", "Aborted: ")
# An error that a grader throws is stored as the agent's would be. Only its stack tells them apart, or else the last
# argument of an `exec:` command, which the error quotes.
_IN_GRADER = re.compile(
    r'\n +at (?:async )?(?:callGradingProvider|runAssertion|matchesLlmRubric)|,"isGrading":true\}\n'
)
_NOT_STARTED = re.compile(r"Error: spawn (.+) E[A-Z0-9]+\n")
# How promptfoo's own providers say that a model's service did not answer.
_OUTAGE = re.compile(
    r"(?:Error: )?(?:Rate limit|RateLimit|[\w ]{0,30}API key is not set"
    r"|API (?:call )?error\b.{0,200}?(?:\b(?:401|429|5\d\d)\b|[Rr]ate.?[Ll]imit|fetch failed|Request failed after))"
)


class PromptfooOutput(ToolRun):
    format = "promptfoo output"

    @staticmethod
    def reads(file: JsonFile) -> bool:
        if isinstance(inside(file.outline, "results", "results"), LongList):
            return bool(text_at(file.outline, "results", "timestamp")) or _has_stats(file.outline["results"])
        return isinstance(file.outline.get("results"), LongList) and _has_stats(file.outline)

    def prepare(self) -> None:
        if isinstance(self.outline["results"], LongList):
            self.path, self.summary, self.plain = "results", self.outline, JsonList(self.file.opened, "results")
        else:
            self.path, self.summary = "results.results", self.outline["results"]
        self.domain = text_at(self.outline, "config", "description").strip() or "promptfoo"
        self.at = text_at(self.summary, "timestamp")
        self.run = fitted(text_at(self.outline, "evalId") or f"{self.domain} {self.at or self.content_id[:12]}", 255)
        self.has_rival_prompts = len({_prompt(row) for _, row in self.rows()} - {""}) > 1

    def result(self, row: dict[str, Any], number: int) -> Result:
        model = text_at(row, "provider", "label") or text_at(row, "provider", "id") or text_at(row, "provider")
        rivals = {"prompt": _prompt(row), "provider": model} if self.has_rival_prompts else {}
        failed, error = list(_failed_checks(row.get("gradingResult"))), text_at(row, "error")
        judged = [each for each in failed if not _is_graders_fault(each)]
        reasons = "\n".join(text_at(each, "reason") for each in judged or failed).strip()
        passed, is_stopped = row.get("success") is True, error.startswith(_STOPPED)
        return Result(
            id=text_at(row, "id") or f"{self.run}-{number}",
            task=_task(row),
            success=passed,
            failure=reasons or text_at(row, "gradingResult", "reason") or error,
            voided=not passed and (not judged if failed else is_stopped or _was_not_judged(row)),
            model=f"{model} ({rivals['prompt']})" if rivals else model,
            at=self.at,
            labels=rivals | short_labels(inside(row, "testCase", "metadata")),
            seconds=_used(row, text_at(row, "latencyMs") + "e-3"),
            tokens=_used(row, text_at(row, "response", "tokenUsage", "total")),
            cost=_used(row, text_at(row, "cost")),
            cut_short=is_stopped and not failed,
        )

    def check(self, tally: Tally) -> Iterator[str]:
        passed, failed, errors = (count_at(self.summary, "stats", each) for each in ("successes", "failures", "errors"))
        yield from disagreement("passes", passed, tally.passed)
        if failed is not None:
            yield from disagreement("failures and errors", failed + (errors or 0), tally.rows - tally.passed)


def _has_stats(summary: object) -> bool:
    return bool(text_at(summary, "version")) and count_at(summary, "stats", "successes") is not None


def _used(row: dict[str, Any], amount: str) -> str:
    """promptfoo writes 0 for what it does not know, such as a model's price. A cached reply used nothing this time."""
    return amount if _NOT_ZERO.match(amount) and inside(row, "response", "cached") is not True else ""


def _prompt(row: dict[str, Any]) -> str:
    """Return a name for the prompt. One that has no label of its own is labelled with its whole template."""
    return _short((text_at(row, "prompt", "label") or text_at(row, "prompt", "display"))[:20_000])


@lru_cache(maxsize=64)
def _short(label: str) -> str:
    return fitted(mask(label), 60)


def _task(row: dict[str, Any]) -> str:
    """Return a name for the test. `testIdx` is the last resort, since it shifts with --repeat or an added test."""
    test = row.get("testCase") or row
    if description := text_at(test, "description").strip():
        return description
    if variables := short_labels(inside(test, "vars")):
        named = ", ".join(f"{name}={value}" for name, value in sorted(variables.items()))
        return f"{masked(named, 100)} ({_digest(test)})"
    return text_at(row, "testIdx") or _digest(test)


def _digest(test: object) -> str:
    return digest(json.dumps([inside(test, "vars"), inside(test, "assert")], sort_keys=True, default=str))[:6]


def _failed_checks(grading: object) -> Iterator[object]:
    """Yield each assertion that failed. A set of assertions is listed beside its members."""
    parts = inside(grading, "componentResults")
    for each in parts if isinstance(parts, list) and parts else [grading]:
        if inside(each, "pass") is False and not inside(each, "componentResults"):
            yield each


def _is_graders_fault(check: object) -> bool:
    return inside(check, "metadata", "graderError") is True or bool(_OUTAGE.match(text_at(check, "reason")))


def _was_not_judged(row: dict[str, Any]) -> bool:
    """Return whether the error was none of the agent's: its model was down, or it answered and then grading failed."""
    has_answered = inside(row, "response", "output") is not None and not inside(row, "response", "error")
    error = text_at(row, "error")
    is_graders = has_answered or _IN_GRADER.search(error) or _could_not_start_grader(row, error)
    return bool(_OUTAGE.match(error) or (count_at(row, "failureReason") == _ERROR and is_graders))


def _could_not_start_grader(row: dict[str, Any], error: str) -> bool:
    """Return whether the program that did not start is in one of the test's `exec:` graders, and not in the agent."""
    if not (found := _NOT_STARTED.match(error)):
        return False
    runs_it = re.compile(rf"""exec: *["']?{re.escape(found[1])}(?:["'\s]|$)""").match
    test = row.get("testCase")
    agent = next(_providers(test if inside(test, "provider") else row), "")
    graders = _providers([inside(test, "options"), inside(test, "assert")])
    return not runs_it(agent) and any(map(runs_it, graders))


def _providers(value: object) -> Iterator[str]:
    """Yield the id of the provider that each of these names, with those in sets of assertions."""
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, list):
            yield from _providers(each)
        elif each:
            yield text_at(each, "provider") or text_at(each, "provider", "id")
            yield from _providers(inside(each, "assert"))
