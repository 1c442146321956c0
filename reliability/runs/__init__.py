"""Eval runs: their rates, their differences, and the release gate."""

from reliability.runs.comparing import Change, Comparison, Rate, domains_of, rates_of, run_before, tasks_of, total_of
from reliability.runs.gating import Answer, gate, ruling_on

__all__ = [
    "Answer",
    "Change",
    "Comparison",
    "Rate",
    "domains_of",
    "gate",
    "rates_of",
    "ruling_on",
    "run_before",
    "tasks_of",
    "total_of",
]
