"""Where a text may be stored: every text and JSON column of our models, except the few columns named here."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.apps import apps
from django.db.models import CharField, Field, JSONField, Max, Min, Model, Q, QuerySet, TextField

from inventory.models import Agent
from selfmodel_site.erasing.spellings import ELLIPSIS, Unwanted

# Apps are erased in this order, so that derived rows come after the rows that they derive from.
APPS = ("inventory", "reliability", "selfmodel_site")

# These columns hold nobody's text. A column with choices is skipped anyway, and `names.py` recomputes each copy.
NOT_TEXT = {
    "Agent": "key",
    "ApiKey": "prefix hash",
    "Alert": "kind",
    "Channel": "service signing_secret worker",
    "Correction": "worker",
    "Delivery": "message_id type",
    "Domain": "recent",
    "DomainName": "key",
    "ErasedValue": "fingerprint leads_to",
    "FormerAgentName": "key",
    "Gap": "key",
    "Host": "key former_key",
    "Identity": "issuer subject",
    "Import": "deleted_names problem_field worker",
    "Item": "key kind",
    "Mistake": "project session",
    "OtlpExport": "digest",
    "Run": "key",
    "Sample": "former_host_key project traced_id",
    "SetupLink": "hash",
    "SpanFacts": "trace_id span_id parent_id alias",
    "StoredAssessment": "worker",
    "Submission": "fingerprint",
    "Survey": "partial",
    "TracedResult": "trace_id span_id alias",
    "Wording": "key",
}
# These columns would stop working if they were changed, so the admin is told what to do instead.
LEFT = {
    ("reliability.Channel", "url"): "A channel's URL holds the text, and is left as it is. Remove the channel.",
    ("auth.User", "username"): "A person signs in with a name that holds the text. It is left as it is.",
}

_IDS_AT_ONCE = 5000
_NOUNS = {
    "AdminAction": "entries of the admin log",
    "ApiKey": "names of keys",
    "Delivery": "queued messages",
    "ErasedValue": "values that an earlier erasing left",
    "Item": "surveyed capabilities",
    "OtlpExport": "telemetry exports",
    "Revision": "verdicts of amended samples",
    "SpanFacts": "telemetry spans",
    "StoredAssessment": "diagnoses",
    "Submission": "answers to forms",
    "TracedResult": "telemetry results",
}

Eraser = Callable[[Unwanted, Any], Any]
Changes = dict[str, Any]


def _erased_json_text(unwanted: Unwanted, text: str) -> str:
    data = json.loads(text)
    return text if (erased := unwanted.erased_json(data)) == data else json.dumps(erased)


_ERASERS: dict[tuple[str, str], Eraser] = {
    ("Agent", "trace_url"): Unwanted.erased_link,
    ("Alert", "key"): Unwanted.erased_id,
    ("Delivery", "data"): _erased_json_text,
    ("GapReport", "external_id"): Unwanted.erased_id,
    ("Sample", "external_id"): Unwanted.erased_id,
    ("Sample", "label_lines"): Unwanted.erased_labels,
    ("Sample", "url"): Unwanted.erased_link,
    ("TracedResult", "external_id"): Unwanted.erased_id,
}


@dataclass(frozen=True)
class Place:
    """A table, and how each of its columns is erased."""

    model: type[Model]
    erasers: Mapping[str, Eraser]

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.model.__name__) or str(self.model._meta.verbose_name_plural)

    @property
    def rows(self) -> QuerySet[Any]:
        return self.model._base_manager.order_by("pk")

    def changes(self, row: Mapping[str, Any], unwanted: Unwanted) -> Changes:
        erased = {column: erase(unwanted, row[column]) for column, erase in self.erasers.items() if row[column]}
        return {column: value for column, value in erased.items() if value != row[column]}

    def search(self, unwanted: Unwanted) -> Iterator[dict[int, Changes]]:
        """Yield the changes that erasing would make, by row id, for one range of ids at a time. This takes no lock."""
        first, last = (self.rows.aggregate(id=end("pk"))["id"] for end in (Min, Max))
        likely = self.rows.filter(self._may_hold(unwanted)).values("pk", *self.erasers)
        for start in range(first or 0, (last or -1) + 1, _IDS_AT_ONCE):
            rows = likely.filter(pk__gte=start, pk__lt=start + _IDS_AT_ONCE)
            yield {row["pk"]: changes for row in rows if (changes := self.changes(row, unwanted))}

    def _may_hold(self, unwanted: Unwanted) -> Q:
        """Return a filter that rules out most rows in SQL. A table with JSON is read whole, as its escaping varies."""
        if not unwanted.hint or {Unwanted.erased_json, _erased_json_text} & set(self.erasers.values()):
            return Q()
        signs = [(f"{column}__icontains", sign) for column in self.erasers for sign in (unwanted.hint, ELLIPSIS)]
        return Q(*signs, _connector=Q.OR)


@cache
def places() -> list[Place]:
    models = [model for app in APPS for model in apps.get_app_config(app).get_models()]
    models.sort(key=lambda model: model.__name__ in {"StoredAssessment", "Alert", "Review", "Delivery", "ErasedValue"})
    found = [Place(model, {field.name: _eraser(field) for field in _text_fields(model)}) for model in models]
    return [place for place in found if place.erasers]


def _text_fields(model: type[Model]) -> "list[Field[Any, Any]]":
    skipped = NOT_TEXT.get(model.__name__, "").split() + [name for label, name in LEFT if label == model._meta.label]
    fields = [field for field in model._meta.concrete_fields if isinstance(field, CharField | TextField | JSONField)]
    return [field for field in fields if not field.choices and field.name not in skipped]


def _eraser(field: "Field[Any, Any]") -> Eraser:
    usual: Eraser = Unwanted.erased_json if isinstance(field, JSONField) else Unwanted.erased
    return _ERASERS.get((field.model.__name__, field.name), usual)


def left_behind(unwanted: Unwanted) -> list[str]:
    return [
        remark
        for (label, column), remark in LEFT.items()
        if any(Place(apps.get_model(label), {column: Unwanted.erased}).search(unwanted))
    ]


def path_to_agent(model: type[Model]) -> str | None:
    """Return the lookup from the model to the id of the agent whose lock covers its rows, or None."""
    if model is Agent:
        return "pk"
    links = {field.name: field.related_model for field in model._meta.concrete_fields if field.is_relation}
    for name in ("agent", "domain", "host", "gap", "snapshot", "sample"):
        if isinstance(owner := links.get(name), type):
            return f"{name}__{path_to_agent(owner)}"
    return None
