"""The diagnosis of a stored domain."""

from reliability.causes.history import HISTORY, breakdown, changes_in_force, findings_for, recent_history
from reliability.causes.links import difference_behind, samples_behind

__all__ = [
    "HISTORY",
    "breakdown",
    "changes_in_force",
    "difference_behind",
    "findings_for",
    "recent_history",
    "samples_behind",
]
