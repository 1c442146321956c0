"""The diagnosis of a stored domain."""

from reliability.causes.assessing import Assessment
from reliability.causes.history import HISTORY, breakdown, changes_in_force, findings_for, recent_history
from reliability.causes.links import difference_behind, samples_behind
from reliability.causes.storing import Assessments, claim, keep, stored_assessment, waiting_domains

__all__ = [
    "HISTORY",
    "Assessment",
    "Assessments",
    "breakdown",
    "changes_in_force",
    "claim",
    "difference_behind",
    "findings_for",
    "keep",
    "recent_history",
    "samples_behind",
    "stored_assessment",
    "waiting_domains",
]
