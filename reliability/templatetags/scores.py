"""Showing scores as percentages, decimals, sparklines and changes."""

from django import template
from django.utils.html import format_html

from reliability.models import Domain
from reliability.scoring.score import WEAK_LINE, percent, percent_text, published, recent_scores

register = template.Library()

_SPARK_SAMPLES, _SPARK_WIDTH, _SPARK_HEIGHT = 40, 120, 28


register.filter("percent", percent_text)


@register.filter
def decimals(score: float | None) -> str:
    return "–" if score is None else f"{published(score):.3f}"


@register.simple_tag
def sparkline(domain: Domain) -> str:
    scores = recent_scores(domain.score, domain.sample_count, domain.recent_results[-_SPARK_SAMPLES:])
    step = _SPARK_WIDTH / max(len(scores) - 1, 1)
    points = " ".join(f"{index * step:.0f},{(1 - score) * _SPARK_HEIGHT:.1f}" for index, score in enumerate(scores))
    return format_html(
        '<svg class="spark" viewBox="0 -2 {0} {1}" role="img" aria-label="From {2} to {3}">'
        '<path d="M0 {4}h{0}"/><polyline points="{5}"/></svg>',
        _SPARK_WIDTH,
        _SPARK_HEIGHT + 4,
        percent_text(scores[0]),
        percent_text(scores[-1]),
        (1 - WEAK_LINE) * _SPARK_HEIGHT,
        points,
    )


@register.simple_tag
def change(then: float, now: float) -> str:
    """Show the change in points between the two scores, rounded as they are displayed."""
    points = percent(now) - percent(then)
    if not points:
        return format_html('<span class="muted">{}</span>', "No change")
    kind, arrow, word = ("success", "▲", "Up") if points > 0 else ("failure", "▼", "Down")
    return format_html(
        '<span class="change {0}" title="From {4}"><span role="img" aria-label="{2}">{1}</span> {3}</span>',
        *(kind, arrow, word, abs(points), percent_text(then)),
    )
