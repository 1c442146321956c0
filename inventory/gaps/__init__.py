"""What an agent has found that it cannot do on a host."""

from inventory.gaps.history import closings_by_next_report
from inventory.gaps.importing import import_gaps
from inventory.gaps.ranking import grouped, ranked_keys
from inventory.gaps.reporting import (
    VOIDING,
    append_reports,
    automatic_gap,
    close_renewed,
    gaps_named,
    reopen_gap,
    report_gap,
    resolve_gap,
    withdraw_reports,
)

__all__ = [
    "VOIDING",
    "append_reports",
    "automatic_gap",
    "close_renewed",
    "closings_by_next_report",
    "gaps_named",
    "grouped",
    "import_gaps",
    "ranked_keys",
    "reopen_gap",
    "report_gap",
    "resolve_gap",
    "withdraw_reports",
]
