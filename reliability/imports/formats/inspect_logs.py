"""Reading Inspect's logs, as `.eval` (a zip) or as JSON."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

from reliability.imports.formats.archives import Allowance, ZipFile, opened_zip
from reliability.imports.formats.json_rows import Objects, json_in
from reliability.imports.formats.json_stream import JsonStream
from reliability.imports.formats.source import inside, text_at
from reliability.imports.formats.tool_runs import JsonFile, Result, Tally, ToolRun, count_at, shortfall
from reliability.imports.options import ImportOptions
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.names import fitted, key_of
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import one_line

# Correct, incorrect, partly correct and no answer, as Inspect itself counts them.
_GRADES = {"C": True, "I": False, "P": "0.5", "N": False}
_SCORED_SAMPLES_SEEN = 20
_HEADER, _SUMMARIES = "header.json", "summaries.json"
_SAMPLE_FILE = re.compile(r"samples/.*_epoch_\d+(?:/sample)?\.json", re.DOTALL)


class InspectLog(ToolRun):
    format, noun, path = "Inspect log", "Sample", "samples"
    invalidated: frozenset[tuple[str, str]] = frozenset()  # By id and epoch, where the rows themselves do not say.

    @staticmethod
    def reads(file: JsonFile) -> bool:
        return bool(text_at(file.outline, "eval", "task") and text_at(file.outline, "eval", "model"))

    def prepare(self) -> None:
        self.eval = self.outline["eval"]
        self.domain, self.created = self.eval["task"], text_at(self.eval, "created")
        self.eval_id = text_at(self.eval, "eval_id") or text_at(self.eval, "task_id") or self.created
        self.run = fitted(f"{self.domain} {self.created[:16]} {self.eval_id[:6]}", 255)
        with closing(self._samples()) as samples:
            scored = islice(filter(None, (list(_results_in(each)) for _, each in samples)), _SCORED_SAMPLES_SEEN)
            self.results = list(dict.fromkeys(path for paths in scored for path in paths))
        with closing(self._samples()) as samples:
            self.is_unscored = not self.results and any(samples)
        if self.is_unscored:
            self.remarks = ["No sample has a score. Run `inspect score` on the log, and import it again."]
        # A retry keeps the task's id, and repeats the samples that had ended.
        self.series = text_at(self.eval, "task_id") or self.eval_id
        self.stage = f"{self.created} {text_at(self.outline, 'status') == 'success'} {len(self.results):04}"
        # Each scorer may be imported into its own domain, so a sample needs a different id in each domain.
        chosen_domain = self.file.options.domain
        self.id_suffix = f"-{key_of(chosen_domain)[:8]}" if len(self.results) > 1 and chosen_domain else ""

    def _samples(self) -> Objects:
        for place, sample in super().rows():
            if isinstance(sample.get("score"), dict):  # The first version of the log had one scorer.
                sample["scores"] = sample.get("scores") or {"score": sample["score"]}
            for score in sample["scores"].values() if isinstance(sample.get("scores"), dict) else ():
                if isinstance(score, dict):
                    score["value"] = _graded(score.get("value"))
            yield place, sample

    def rows(self) -> Objects:
        """A log may be scored later, under the same ids. So until then, only its crashes are results."""
        for place, sample in self._samples():
            if self.results or sample.get("error") or not text_at(sample, "id"):
                yield place, sample

    def result(self, row: dict[str, Any], number: int) -> Result:
        task, epoch = _key(row)
        if not task:
            raise ValueError("it has no id")
        used = inside(row, "model_usage", self.eval["model"])  # Another model may be a scorer's.
        metadata = row["metadata"] if isinstance(row.get("metadata"), dict) else {}
        return Result(
            id=(text_at(row, "uuid") or f"{self.eval_id}-{task}-{epoch}") + self.id_suffix,
            task=task,
            success=None,
            failure=text_at(row, "error") or text_at(row, "error", "message"),
            voided=row.get("invalidation") is not None or (task, epoch) in self.invalidated,
            model=self.eval["model"],
            at=text_at(row, "completed_at") or self.created,
            seconds=text_at(row, "total_time"),
            tokens=text_at(used, "total_tokens"),
            cost=text_at(used, "total_cost"),
            labels={"commit": text_at(self.eval, "revision", "commit")} | metadata,
        )

    def check(self, tally: Tally) -> Iterator[str]:
        if (status := text_at(self.outline, "status")) != "success":
            yield f"The eval's status is “{masked(one_line(status), 40)}”, so samples may be missing."
        if not self.is_unscored and (planned := count_at(self.outline, "results", "total_samples")):
            skipped = count_at(self.outline, "results", "early_stopping", "early_stops") or 0
            yield from shortfall(planned - skipped, tally.rows)


class _EvalFile(InspectLog):
    path = ""  # Its rows are the summaries, which are a file of their own.


def eval_file(file: IO[bytes], archive: ZipFile, options: ImportOptions, allowance: Allowance) -> InspectLog | None:
    """Return the log that the zip is, or None if it is another kind of zip."""
    names = archive.namelist()
    if "_journal/start.json" in names and _HEADER not in names:
        raise InvalidRequest("This Inspect log is of an eval that has not ended.")
    if _HEADER not in names or _SUMMARIES not in names:
        return None
    allowance.take(map(archive.getinfo, [_HEADER, _SUMMARIES]))
    header = JsonFile(partial(_summaries, file), _outline(archive, _HEADER), options)
    if not InspectLog.reads(header):
        return None
    log = _EvalFile(header)
    if header.outline.get("invalidated") is True:  # Only the samples' own files say which.
        whole = list(dict.fromkeys(filter(_SAMPLE_FILE.fullmatch, names)))
        allowance.take(map(archive.getinfo, whole))
        samples = (_outline(archive, name) for name in whole)
        log.invalidated = frozenset(_key(each) for each in samples if each.get("invalidation") is not None)
    return log


@contextmanager
def _summaries(file: IO[bytes]) -> Iterator[JsonStream]:
    with opened_zip(file) as archive, archive.open(_SUMMARIES) as member, json_in(member, "utf-8") as stream:
        yield stream


def _outline(archive: ZipFile, name: str) -> dict[str, Any]:
    with archive.open(name) as member, json_in(member, "utf-8") as stream:
        outline = stream.outline()
    return outline if isinstance(outline, dict) else {}


def _key(sample: object) -> tuple[str, str]:
    return text_at(sample, "id"), text_at(sample, "epoch")


def _graded(value: object) -> object:
    if isinstance(value, dict):
        return {name: _GRADES.get(each, each) if isinstance(each, str) else each for name, each in value.items()}
    return _GRADES.get(value, value) if isinstance(value, str) else value


def _results_in(sample: dict[str, Any]) -> Iterator[str]:
    for name, score in sample["scores"].items() if isinstance(sample.get("scores"), dict) else ():
        parts = inside(score, "value")
        for part in [f".{each}" for each in parts] if isinstance(parts, dict) else [""]:
            yield f"scores.{name}.value{part}"
