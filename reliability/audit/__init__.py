"""The team's review of what happened to its domains."""

from reliability.audit.decisions import decisions_for, in_local_time
from reliability.audit.failures import top_failure
from reliability.audit.markdown import as_markdown
from reliability.audit.reviews import finish_review, record_review
from reliability.audit.rows import Row, row_for
from reliability.audit.scope import NOBODY, Scope
from reliability.audit.sections import (
    SECTIONS,
    Period,
    by_section,
    movements,
    period_of,
    score_before,
    side_by_side,
)
from reliability.audit.sheets import Sheet, draw_sheet

__all__ = [
    "NOBODY",
    "SECTIONS",
    "Period",
    "Row",
    "Scope",
    "Sheet",
    "as_markdown",
    "by_section",
    "decisions_for",
    "draw_sheet",
    "finish_review",
    "in_local_time",
    "movements",
    "period_of",
    "record_review",
    "row_for",
    "score_before",
    "side_by_side",
    "top_failure",
]
