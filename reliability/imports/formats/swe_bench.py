"""Reading SWE-bench's report on a run, and its reports on single instances."""

from collections.abc import Iterator
from typing import Any

from reliability.imports.formats.json_rows import Objects
from reliability.imports.formats.json_stream import LongList
from reliability.imports.formats.source import NoResults, inside, text_at
from reliability.imports.formats.tool_runs import JsonFile, Result, Tally, ToolRun, count_at, disagreement
from selfmodel_common.names import digest

# The lists of instances, and the failure that each means. An instance belongs to the first that has it.
_LISTS = {
    "resolved_ids": "",
    "empty_patch_ids": "The patch was empty",
    "error_ids": "The patch could not be evaluated",
    "failed_ids": "The patch could not be evaluated",
    "unresolved_ids": "",
    "completed_ids": "",
}
_LEADERBOARD_LISTS = {"resolved": "", "no_generation": "There was no patch", "generated": ""}


class SweBenchReport(ToolRun):
    format, domain, same_by = "SWE-bench report", "swe-bench", "task"

    @staticmethod
    def reads(file: JsonFile) -> bool:
        lists = {name for name, member in file.outline.items() if isinstance(member, LongList)}
        is_summary = {"resolved_ids", "unresolved_ids"} <= lists or {"resolved", "no_generation"} <= lists
        return is_summary or _is_by_instance(file.outline)

    def prepare(self) -> None:
        self.fills_in = _is_by_instance(self.outline)
        self.lists = _LISTS if "resolved_ids" in self.outline else _LEADERBOARD_LISTS
        if "no_generation" in self.outline and "generated" not in self.outline:
            raise NoResults(
                "This SWE-bench summary does not name the instances that failed. Import the harness's report, "
                "per_instance_details.json, or the folder that has each instance's report.json."
            )
        # A report has no id or time, and two tries may end alike. Then the run's name or the path tells them apart.
        self.id = digest(f"{self.content_id} {self.file.options.run} {self.file.name if self.fills_in else ''}")[:24]
        self.run = f"swe-bench {self.id[:8]}"

    def rows(self) -> Objects:
        if self.fills_in:
            yield from super().rows()
            return
        seen = set()
        for name, failure in self.lists.items():
            with self.file.opened() as stream:
                stream.peek_past_comments()
                for _, instance in stream.listed_at(name):
                    if isinstance(instance, str) and instance not in seen:
                        seen.add(instance)
                        row = {"key": instance, "resolved": name.startswith("resolved"), "failure": failure}
                        yield f"Instance {len(seen)}", row

    def result(self, row: dict[str, Any], number: int) -> Result:
        instance = text_at(row, "key")
        return Result(
            id=f"swe-bench-{self.id}-{number}",
            task=instance,
            success=row.get("resolved") is True,
            failure=text_at(row, "failure") or _failure(row),
            cost=text_at(row, "cost"),
            labels={"repository": instance.rpartition("-")[0].replace("__", "/") if "__" in instance else ""},
        )

    def check(self, tally: Tally) -> Iterator[str]:
        yield from disagreement("resolved instances", count_at(self.outline, "resolved_instances"), tally.passed)
        if tally.rows < (planned := count_at(self.outline, "total_instances") or 0):
            yield (
                f"Only {tally.rows:,} of the {planned:,} instances have a result. "
                "To judge a part of the data set, give SWE-bench its --instance_ids."
            )


def _is_by_instance(outline: dict[str, Any]) -> bool:
    return bool(outline) and all(
        isinstance(inside(each, "resolved"), bool) and ("__" in name or "patch_exists" in each)
        for name, each in outline.items()
    )


def _failure(report: dict[str, Any]) -> str:
    if report.get("patch_exists") is False:
        return "There was no patch"
    lists = (inside(report, "tests_status", kind, "failure") for kind in ("FAIL_TO_PASS", "PASS_TO_PASS"))
    failed = [str(name) for each in lists if isinstance(each, list) for name in each]
    return f"Failed: {', '.join(failed)}" if failed else ""
