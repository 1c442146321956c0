"""The time, tokens and cost of a span, as the instrumentation gives them or as its calls of models add up."""

from collections.abc import Iterable
from typing import Any

from reliability.schemas import MOST_USED
from reliability.telemetry.attributes import Attributes, Facts

_SHORTEST_WORK = 0.001  # A span that is shorter than this many seconds only carries a result.
# The first group of attributes that a span has is added up.
_NAMES: dict[str, list[tuple[str, ...]]] = {
    "tokens": [
        ("gen_ai.aggregated_usage.input_tokens", "gen_ai.aggregated_usage.output_tokens"),
        ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"),
        ("gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens"),
        ("llm.token_count.total",),
        ("llm.token_count.prompt", "llm.token_count.completion"),
    ],
    "cost": [("gen_ai.usage.cost",), ("llm.cost.total",), ("operation.cost",)],
}
_ANY_NAME = {name for groups in _NAMES.values() for names in groups for name in names}


def duration_of(span: Any) -> Facts:
    seconds = (span.end_time_unix_nano - span.start_time_unix_nano) / 10**9
    return {"seconds": round(seconds, 3)} if span.start_time_unix_nano and seconds >= _SHORTEST_WORK else {}


def usage_of(attributes: Attributes) -> Facts:
    """Return the span's own tokens and cost. An instrumentation writes 0 for what it does not know."""
    found: Facts = {}
    if _ANY_NAME.isdisjoint(attributes):  # Most spans have none, and they should not pay for the search.
        return found
    for field, groups in _NAMES.items():
        totals = (sum(_number(attributes.get(name)) for name in names) for names in groups)
        if total := next((each for each in totals if 0 < each <= MOST_USED), None):
            found[field] = round(total) if field == "tokens" else total
    return found


def _number(value: object) -> float:
    return value if isinstance(value, int | float) else 0


def added_up(usages: Iterable[Facts]) -> Facts:
    """Return the totals of the amounts that all the usages have. A total that lacked one would be too low."""
    each = list(usages)
    return {field: sum(one[field] for one in each) for field in _NAMES if each and all(field in one for one in each)}
