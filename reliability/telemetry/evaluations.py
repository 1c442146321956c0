"""Reading evaluations from attributes, in the forms of the GenAI conventions and of OpenInference."""

import math
import re
from collections import defaultdict
from typing import Any, NamedTuple

from reliability.telemetry.attributes import Attributes, text_of

EVENT, NAME = "gen_ai.evaluation.result", "gen_ai.evaluation.name"
_GEN_AI = {
    "name": NAME,
    "label": "gen_ai.evaluation.score.label",
    "score": "gen_ai.evaluation.score.value",
    "explanation": "gen_ai.evaluation.explanation",
}
_LISTED = re.compile(r"((?:(trace|session)\.)?(evaluation|annotation)s\.\d+)\.\3\.(name|label|score|explanation)")


class Evaluation(NamedTuple):
    name: str
    label: str
    score: float | None
    explanation: str
    scope: str  # "trace" or "session", if it judges more than one span.


def evaluation_in(attributes: Attributes) -> Evaluation:
    found = _read({field: attributes.get(name) for field, name in _GEN_AI.items()}, scope="")
    return found._replace(label="", score=None) if attributes.get("error.type") else found


def listed_evaluations(attributes: Attributes) -> list[Evaluation]:
    """Return OpenInference's evaluations and annotations. A limit on attributes may have cost one its name."""
    items: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for key, value in attributes.items():
        if match := _LISTED.fullmatch(key):
            items[match[1], match[2] or ""][match[4]] = value
    return [each for (_, scope), fields in items.items() if (each := _read(fields, scope)).name]


def _read(fields: Attributes, scope: str) -> Evaluation:
    name, label, explanation = (text_of(fields.get(each)) for each in ("name", "label", "explanation"))
    return Evaluation(name, label, _number(fields.get("score")), explanation, scope)


def _number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None
