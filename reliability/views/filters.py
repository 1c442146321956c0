"""The filters for samples and runs, which are read from the URL."""

import re
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import Exists, OuterRef, QuerySet
from django.http import QueryDict

from inventory.models import Host
from inventory.views.forms import AgentField
from reliability.domains.samples import Samples, between, by_capability, narrowed, position_at
from reliability.lessons.mistakes import samples_with
from reliability.models import Lesson, Mistake, Position, Run, project_key
from reliability.views.lesson_forms import GroupField
from selfmodel_common.conditions import matching
from selfmodel_common.errors import InvalidRequest
from selfmodel_common.forms import FilterForm, IdField, LineField, MomentField
from selfmodel_common.names import key_of


class CursorField(forms.CharField):
    """Cleans a cursor to a position in history, which distinguishes samples that share a time."""

    widget = forms.HiddenInput

    def clean(self, value: Any) -> Position | None:
        try:
            return position_at(value) if value else None
        except InvalidRequest as refusal:
            raise forms.ValidationError(refusal.message) from refusal


class SampleFilter(FilterForm):
    PERIOD = ("since", "until", "first", "last", "start", "end")

    q = LineField(label="Text")
    result = forms.ChoiceField(
        choices=[
            ("", "Any"),
            ("failure", "Failures"),
            ("success", "Successes"),
            ("first", "Right first time"),
            ("retried", "Right after a mistake"),
        ]
    )
    project = LineField()
    host = LineField(suggestions="host-names")
    model = LineField(suggestions="model-names")
    task = LineField()
    run = LineField()
    label = LineField(max_length=400, hint="name=value")
    state = forms.ChoiceField(choices=[("", "Any"), ("counted", "Counted"), ("voided", "Voided")])
    since = MomentField(label="From")
    until = MomentField(label="To")
    # The remaining fields are set only by links.
    lesson = IdField()
    group = GroupField()
    sample = IdField()
    voiding = IdField()  # The id of the log entry that voided the samples.
    start = CursorField()  # `start` and `end` are the chart's zoom.
    end = CursorField()
    first = MomentField(widget=forms.HiddenInput)
    last = MomentField(widget=forms.HiddenInput)
    dated = forms.BooleanField(widget=forms.HiddenInput)
    has = LineField(max_length=400, widget=forms.HiddenInput)
    lacks = LineField(max_length=400, widget=forms.HiddenInput)
    missing = LineField(max_length=400, widget=forms.HiddenInput)

    def __init__(self, query: QueryDict) -> None:
        if query.get("since") or query.get("until"):  # Dates that were typed replace a zoom, or the period of a link.
            query = query.copy()
            for name in ("start", "end", "first", "last"):
                query.pop(name, None)
        super().__init__(query)

    @property
    def query(self) -> str:
        """Return a query string of the filters that are set, for links to the same list."""
        return urlencode(self.given)

    @cached_property
    def given(self) -> dict[str, str]:
        return {name: self.data[name] for name in self.fields if self.data.get(name)}

    def apply(self, samples: Samples) -> Samples:
        if self.errors:  # Invalid filters match nothing, because the list may be about to be voided.
            return samples.none()
        chosen = self.cleaned_data
        lookups = {
            "success": chosen["result"] != "failure" if chosen["result"] else None,
            "first_time": False if chosen["result"] == "retried" else None,
            "project": project_key(chosen["project"]) or None,
            "voided": {"voided": True, "counted": False}.get(chosen["state"]),
            "undated": False if chosen["dated"] else None,
            "pk": chosen["sample"],
            "voided_in": chosen["voiding"],
            "occurred_at__gte": max(filter(None, [chosen["since"], chosen["first"]]), default=None),
            "occurred_at__lte": chosen["last"],
            "occurred_at__lt": self._end_of_until(),
        }
        samples = samples.filter(**{lookup: value for lookup, value in lookups.items() if value is not None})
        samples = between(samples, chosen["start"], chosen["end"])
        if chosen["result"] == "first":
            samples = samples.exclude(first_time=False)
        if chosen["lesson"] is not None:
            samples = samples_with(chosen["lesson"], samples)
        if (group := chosen["group"]) is not None:
            samples = samples.filter(Exists(Lesson.objects.grouped().filter(pk=OuterRef("lesson"), shape=group)))
        if chosen["host"]:
            samples = samples.filter(host__in=list(Host.objects.filter(key=key_of(chosen["host"]))))
        if chosen["model"]:
            samples = samples.filter(matching(chosen["model"], "model", whole=True))
        if chosen["q"]:
            mistakes = Mistake.objects.filter(
                matching(chosen["q"], "rule", "text", "failed", "worked"), sample=OuterRef("pk")
            )
            samples = samples.filter(
                matching(chosen["q"], "failure_pattern", "strategy", "note", "external_id") | Exists(mistakes)
            )
        samples = narrowed(samples, task=chosen["task"], run=chosen["run"], label=chosen["label"])
        return by_capability(samples, has=chosen["has"], lacks=chosen["lacks"], missing=chosen["missing"])

    def _end_of_until(self) -> datetime | None:
        """Return the exclusive end of “To”, which covers its whole minute, or its whole day if it has no time."""
        until: datetime | None = self.cleaned_data["until"]
        has_time = re.search(r"\d[T ]+\d", self.data.get("until", ""))
        return until and until + (timedelta(minutes=1) if has_time else timedelta(days=1))


class RunFilter(FilterForm):
    q = LineField(label="Search")
    agent = AgentField(empty_label="All agents")

    def apply(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        if agent := self.chosen("agent"):
            runs = runs.filter(agent=agent)
        if text := self.chosen("q"):
            runs = runs.filter(matching(text, "name"))
        return runs.order_by("-at", "-id")
