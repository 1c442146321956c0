"""Reading Inspect's logs, as `.eval` (a zip) or as JSON."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from reliability.imports.formats.json_rows import OpenJson, objects_at
from reliability.imports.formats.source import Record, Records, Source, inside, short_labels, text_at, tool_fields
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import fitted, key_of
from selfmodel_common.shared.text import one_line, shorten

# Correct, incorrect, partly correct and no answer, as Inspect itself counts them.
_GRADES = {"C": True, "I": False, "P": "0.5", "N": False}
_SCORED_SAMPLES_SEEN = 20


def is_inspect_header(outline: object) -> bool:
    return bool(text_at(outline, "eval", "task") and text_at(outline, "eval", "model"))


class InspectLog(Source):
    format = "Inspect log"

    def __init__(self, header: dict[str, Any], opened: OpenJson, *path: str, chosen_domain: str) -> None:
        self.eval, self.opened, self.path = header["eval"], opened, path
        self.eval_id = text_at(self.eval, "eval_id") or text_at(self.eval, "task_id") or text_at(self.eval, "created")
        self.run = fitted(f"{self.eval['task']} {text_at(self.eval, 'created')[:16]} {self.eval_id[:6]}", 255)
        if (status := text_at(header, "status")) != "success":
            self.remarks = [f"The eval's status is “{shorten(one_line(status), 40)}”, so samples may be missing."]
        self.id_suffix = ""
        with closing(self.records()) as records:
            scored = islice(filter(None, (list(_results_in(each.cells)) for each in records)), _SCORED_SAMPLES_SEEN)
            self.results = list(dict.fromkeys(path for paths in scored for path in paths))
        # Each scorer may be imported into its own domain, so a sample needs a different id in each domain.
        if len(self.results) > 1 and chosen_domain:
            self.id_suffix = f"-{key_of(chosen_domain)[:8]}"

    def records(self) -> Records:
        commit = {"commit": text_at(self.eval, "revision", "commit")}
        for place, sample in objects_at(self.opened, "Sample", *self.path):
            scores, metadata = sample.get("scores"), sample.get("metadata")
            for score in scores.values() if isinstance(scores, dict) else ():
                if isinstance(score, dict):
                    score["value"] = _graded(score.get("value"))
            task, error = text_at(sample, "id"), text_at(sample, "error") or text_at(sample, "error", "message")
            if not task:
                raise InvalidRequest(f"{place}: it has no id.")
            own_id = text_at(sample, "uuid") or f"{self.eval_id}-{task}-{text_at(sample, 'epoch')}"
            used = inside(sample, "model_usage", self.eval["model"])  # Another model may be a scorer's.
            fields = tool_fields(domain=self.eval["task"], task=task, failure=error, model=self.eval["model"]) | {
                "id": fitted(own_id + self.id_suffix, 255),
                "occurredAt": text_at(sample, "completed_at") or text_at(self.eval, "created"),
                "seconds": text_at(sample, "total_time"),
                "tokens": text_at(used, "total_tokens"),
                "cost": text_at(used, "total_cost"),
                "labels": short_labels(commit | (metadata if isinstance(metadata, dict) else {})),
            }
            yield Record(place, sample, fields)


def _graded(value: object) -> object:
    if isinstance(value, dict):
        return {name: _GRADES.get(each, each) if isinstance(each, str) else each for name, each in value.items()}
    return _GRADES.get(value, value) if isinstance(value, str) else value


def _results_in(sample: dict[str, Any]) -> Iterator[str]:
    for name, score in sample["scores"].items() if isinstance(sample.get("scores"), dict) else ():
        parts = inside(score, "value")
        for part in [f".{each}" for each in parts] if isinstance(parts, dict) else [""]:
            yield f"scores.{name}.value{part}"
