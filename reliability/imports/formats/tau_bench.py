"""Reading the results of tau-bench, which are a list, and of tau2-bench, which are an object."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from reliability.imports.formats.json_rows import JsonList
from reliability.imports.formats.json_stream import LongList
from reliability.imports.formats.source import inside, text_at
from reliability.imports.formats.tool_runs import JsonFile, Result, Tally, ToolRun, count_at, shortfall
from selfmodel_common.names import fitted

_POLICY = re.compile(r"\W*(airline|retail) agent policy", re.IGNORECASE)
_USUAL_ENDS = {"user_stop", "agent_stop"}


class TauBenchResults(ToolRun):
    format, in_a_list = "tau-bench results", True

    @staticmethod
    def reads(file: JsonFile) -> bool:
        return {"task_id", "reward", "info", "traj"} <= file.outline.keys()

    def prepare(self) -> None:
        # Only the system prompt says which environment it was, and each numbers its tasks from 0.
        prompts = (text_at(row["traj"][0], "content") for _, row in self.rows() if _has_messages(row))
        policy = _POLICY.match(next(prompts, ""))
        self.domain = f"tau-{policy[1].lower()}" if policy else "tau-bench"
        self.run, self.plain = f"{self.domain} {self.content_id[:8]}", JsonList(self.file.opened)

    def result(self, row: dict[str, Any], number: int) -> Result:
        return Result(
            id=f"tau-{self.content_id}-{number}",
            task=text_at(row, "task_id"),
            success=_is_full(text_at(row, "reward")),
            failure=text_at(row, "info", "error"),
        )

    def check(self, tally: Tally) -> Iterator[str]:
        return shortfall(len(tally.tries) * max(tally.tries.values(), default=0), tally.rows)


class Tau2Results(ToolRun):
    format, noun = "tau2-bench results", "Simulation"

    @staticmethod
    def reads(file: JsonFile) -> bool:
        has_rows = any(isinstance(file.outline.get(name), LongList) for name in ("simulations", "simulation_index"))
        return has_rows and isinstance(file.outline.get("info"), dict)

    def prepare(self) -> None:
        # A run that is saved as a folder has only an index here.
        self.owns_subfolders = not count_at(self.outline, "simulations")
        self.path = "simulation_index" if self.owns_subfolders else "simulations"
        self.domain = f"tau2-{text_at(self.outline, 'info', 'environment_info', 'domain_name') or 'bench'}"
        self.at = text_at(self.outline, "timestamp")
        self.run = fitted(f"{self.domain} {self.at or self.content_id[:8]}", 255)

    def result(self, row: dict[str, Any], number: int) -> Result:
        end, parts = text_at(row, "termination_reason"), inside(row, "reward_info", "reward_breakdown")
        failed = [name for name in parts if not _is_full(text_at(parts, name))] if isinstance(parts, dict) else []
        return Result(
            id=f"{self.run}-{text_at(row, 'id') or number}",
            task=text_at(row, "task_id"),
            success=_is_full(text_at(row, "reward_info", "reward") or text_at(row, "reward")),
            failure=end if end and end not in _USUAL_ENDS else f"Failed: {', '.join(failed)}" if failed else "",
            voided=end == "infrastructure_error",  # tau2 leaves these out of its own figures.
            model=text_at(self.outline, "info", "agent_info", "llm"),
            at=text_at(row, "end_time") or self.at,
            seconds=text_at(row, "duration"),
            cost=cost if (cost := text_at(row, "agent_cost")).strip("0.") else "",  # It is 0 for an unknown price.
        )

    def check(self, tally: Tally) -> Iterator[str]:
        tasks = count_at(self.outline, "tasks") or len(tally.tries)
        return shortfall(tasks * (count_at(self.outline, "info", "num_trials") or 1), tally.rows)


def _has_messages(row: dict[str, Any]) -> bool:
    return isinstance(row.get("traj"), list) and bool(row["traj"])


def _is_full(reward: str) -> bool:
    with suppress(ValueError):
        return abs(float(reward) - 1) <= 1e-6  # Both benchmarks allow this much.
    return False
