"""The team's review of what happened to its domains."""

from reliability.audit.failures import top_failure
from reliability.audit.markdown import as_markdown
from reliability.audit.reviews import decisions_for, finish_review
from reliability.audit.sections import (
    SECTIONS,
    Period,
    by_section,
    movements,
    period_of,
    row_for,
    side_by_side,
)

__all__ = [
    "SECTIONS",
    "Period",
    "as_markdown",
    "by_section",
    "decisions_for",
    "finish_review",
    "movements",
    "period_of",
    "row_for",
    "side_by_side",
    "top_failure",
]
