"""Reading the `results.json` of Terminal-Bench's first harness, for a run or for one trial."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from reliability.imports.formats.json_rows import Objects
from reliability.imports.formats.json_stream import LongList
from reliability.imports.formats.source import text_at
from reliability.imports.formats.tool_runs import (
    JsonFile,
    Result,
    Tally,
    ToolRun,
    count_at,
    disagreement,
    seconds_between,
    shortfall,
    total,
)
from selfmodel_common.names import fitted

_TRIAL_NAME = re.compile(r".*?\.\d+-of-(?P<tries>\d{1,6})\.(?P<run>.+)")
_NO_MODE = {"", "unset", "none"}


class TerminalBenchResults(ToolRun):
    format, noun, path, domain = "Terminal-Bench results", "Trial", "results", "terminal-bench"

    @staticmethod
    def reads(file: JsonFile) -> bool:
        is_run = isinstance(file.outline.get("results"), LongList) and "n_resolved" in file.outline
        return is_run or {"trial_name", "task_id", "is_resolved"} <= file.outline.keys()

    def prepare(self) -> None:
        self.fills_in = self.owns_subfolders = "is_resolved" in self.outline
        self.about = None if self.fills_in else self.file.beside("run_metadata.json")
        with closing(self.rows()) as rows:
            named = _TRIAL_NAME.fullmatch(next((text_at(row, "trial_name") for _, row in rows), ""))
        self.tries = int(named["tries"]) if named else 1
        self.id = text_at(self.outline, "id") or self.content_id
        # People give many runs one name, such as run1.
        self.run = fitted(f"terminal-bench {named['run'] if named else ''} {self.id[:8]}", 255)

    def rows(self) -> Objects:
        return self.only_row() if self.fills_in else super().rows()

    def result(self, row: dict[str, Any], number: int) -> Result:
        if "is_resolved" not in row and not text_at(row, "trial_name"):
            raise ValueError("it has no is_resolved")
        tests = row["parser_results"] if isinstance(row.get("parser_results"), dict) else {}
        failed = ", ".join(name for name, status in tests.items() if status == "failed")
        mode = text_at(row, "failure_mode")
        return Result(
            id=text_at(row, "id") or f"terminal-bench-{self.id}-{number}",
            task=text_at(row, "task_id"),
            success=row.get("is_resolved") is True,
            failure="\n".join(filter(None, ["" if mode in _NO_MODE else mode, failed and f"Failed: {failed}"])),
            model=text_at(self.about, "model_name"),
            at=text_at(row, "trial_ended_at"),
            seconds=seconds_between(row, "agent_started_at", "agent_ended_at"),
            tokens=total(count_at(row, "total_input_tokens"), count_at(row, "total_output_tokens")),
            labels={"agent": text_at(self.about, "agent_name")},
        )

    def check(self, tally: Tally) -> Iterator[str]:
        yield from disagreement("resolved trials", count_at(self.outline, "n_resolved"), tally.passed)
        yield from disagreement("unresolved trials", count_at(self.outline, "n_unresolved"), tally.rows - tally.passed)
        if not self.fills_in:  # The harness writes the file again after each trial, so a part of a run adds up too.
            tasks = count_at(self.about, "dataset_size") or len(tally.tries)
            yield from shortfall(tasks * self.tries, tally.rows)
