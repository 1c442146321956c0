"""The diagnosis of a stored domain."""

from reliability.causes.assessing import Assessment
from reliability.causes.breakdowns import Breakdowns
from reliability.causes.history import HISTORY, changes_in_force, findings_for, recent_history
from reliability.causes.links import difference_behind, samples_behind
from reliability.causes.storing import (
    Assessments,
    claim,
    current_diagnosis,
    keep,
    outdate_assessment,
    stored_assessment,
    waiting_domains,
)

__all__ = [
    "HISTORY",
    "Assessment",
    "Assessments",
    "Breakdowns",
    "changes_in_force",
    "claim",
    "current_diagnosis",
    "difference_behind",
    "findings_for",
    "keep",
    "outdate_assessment",
    "recent_history",
    "samples_behind",
    "stored_assessment",
    "waiting_domains",
]
