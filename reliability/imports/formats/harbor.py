"""Reading the `result.json` of a Harbor job, or of one of its trials. Terminal-Bench 2 runs on Harbor."""

from collections.abc import Iterator
from typing import Any

from reliability.imports.formats.json_rows import JsonLines, Objects
from reliability.imports.formats.source import inside, text_at
from reliability.imports.formats.tool_runs import (
    JsonFile,
    Result,
    Tally,
    ToolRun,
    count_at,
    seconds_between,
    shortfall,
    total,
)
from selfmodel_common.names import fitted

_REWARDS = "verifier_result.rewards."
_NO_DATASET = {"", "adhoc"}


class HarborResult(ToolRun):
    format, noun, path = "Harbor result", "Trial", "trial_results"

    @staticmethod
    def reads(file: JsonFile) -> bool:
        names = file.outline.keys()
        return {"n_total_trials", "stats"} <= names or {"task_name", "trial_name", "agent_info"} <= names

    def prepare(self) -> None:
        self.fills_in = "n_total_trials" in self.outline  # A trial's own file says more than the job's.
        self.owns_subfolders = not self.fills_in
        self.plain = None if self.fills_in else JsonLines(self.file.opened)
        job = text_at(self.outline, "config", "job_id") or text_at(self.outline, "id") or self.content_id
        self.run = fitted(f"harbor {job[:13]}", 255)
        found = list(dict.fromkeys(_REWARDS + name for _, row in self.rows() for name in _rewards(row)))
        deciding = self.file.options.columns.get("success") or f"{_REWARDS}reward"
        self.results = [deciding] if deciding in found or not found else found

    def rows(self) -> Objects:
        if not self.fills_in:
            return self.only_row()
        return super().rows() if count_at(self.outline, self.path) else self._trials_in_stats()

    def _trials_in_stats(self) -> Objects:
        """A job's file lists its trials' names by reward and by exception. Give each the form of a trial's own file."""
        for key, stats in _members(self.outline, "stats", "evals"):
            agent, _, rest = key.partition("__")
            model, _, dataset = rest.rpartition("__")
            rewards: dict[str, dict[str, str]] = {}
            for reward, values in _members(stats, "reward_stats"):
                for value, name in _names_by_key(values):
                    rewards.setdefault(name, {})[reward] = value
            errors = {name: error for error, name in _names_by_key(inside(stats, "exception_stats"))}
            for name in sorted(rewards.keys() | errors.keys()):
                trial = {
                    "trial_name": name,
                    "task_name": name.rpartition("__")[0] or name,
                    "source": dataset,
                    "agent_info": {"name": agent, "model_info": {"name": model}},
                    "verifier_result": {"rewards": rewards.get(name)},
                    "exception_info": {"exception_type": errors.get(name)},
                    "finished_at": text_at(self.outline, "finished_at") or text_at(self.outline, "started_at"),
                }
                yield f"Trial {fitted(name, 60)}", trial

    def result(self, row: dict[str, Any], number: int) -> Result:
        error, detail = (text_at(row, "exception_info", each) for each in ("exception_type", "exception_message"))
        is_scored = any(each is not None for each in _rewards(row).values()) and row.get("reward_valid") is not False
        if not is_scored:  # Harbor counts it as 0, whichever reward decides.
            row |= dict.fromkeys(self.results, False)
        used, dataset = row.get("agent_result"), text_at(row, "source")
        return Result(
            id=f"harbor-{text_at(row, 'trial_name')}",
            task=text_at(row, "task_name").rpartition("/")[2],
            success=None,
            failure=f"{error}\n{detail}" if error and detail else error,
            domain="harbor" if dataset in _NO_DATASET else dataset,
            model=text_at(row, "agent_info", "model_info", "name"),
            at=text_at(row, "finished_at"),
            seconds=seconds_between(row.get("agent_execution"), "started_at", "finished_at"),
            tokens=total(count_at(used, "n_input_tokens"), count_at(used, "n_output_tokens")),
            cost=text_at(used, "cost_usd"),
            labels={"agent": text_at(row, "agent_info", "name")},
            cut_short=error == "CancelledError",
        )

    def check(self, tally: Tally) -> Iterator[str]:
        return shortfall(count_at(self.outline, "n_total_trials"), tally.rows)


def _members(value: object, *path: str) -> list[tuple[str, Any]]:
    found = inside(value, *path)
    return list(found.items()) if isinstance(found, dict) else []


def _rewards(trial: object) -> dict[str, Any]:
    return dict(_members(trial, "verifier_result", "rewards"))


def _names_by_key(lists: object) -> list[tuple[str, str]]:
    return [(key, str(name)) for key, names in _members(lists) if isinstance(names, list) for name in names]
