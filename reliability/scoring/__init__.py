"""The score and its evidence. Pure functions, which need no Django."""

from reliability.scoring.clustering import Origin, Part, design_effect, effect_on_rate
from reliability.scoring.evidence import WINDOW, Evidence, ScoreVerdict, judge
from reliability.scoring.score import (
    START,
    WARM_UP,
    WEAK_BELOW,
    WEAK_LINE,
    is_weak,
    next_score,
    percent,
    percent_text,
    published,
    recent_scores,
)

Verdict = ScoreVerdict  # Its name in release 1.

__all__ = [
    "START",
    "WARM_UP",
    "WEAK_BELOW",
    "WEAK_LINE",
    "WINDOW",
    "Evidence",
    "Origin",
    "Part",
    "ScoreVerdict",
    "Verdict",
    "design_effect",
    "effect_on_rate",
    "is_weak",
    "judge",
    "next_score",
    "percent",
    "percent_text",
    "published",
    "recent_scores",
]
