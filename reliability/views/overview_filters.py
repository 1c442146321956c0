"""Which agent the overview is of, and which domains it lists."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.db.models import F, Q
from django.utils import timezone

from inventory.views import AgentField
from reliability.audit import score_before
from reliability.models import SILENT_AFTER, Domain, DomainQuerySet
from selfmodel_common.forms import FilterForm, LineField
from selfmodel_common.text import matching


class AgentPicker(FilterForm):
    agent = AgentField(
        empty_label="All agents", error_messages={"invalid_choice": "There is no such agent, so all are shown."}
    )


def long_silent() -> Q:
    return Q(last_sample_at__lt=timezone.now() - SILENT_AFTER)


def in_view(domains: DomainQuerySet) -> DomainQuerySet:
    """The active ones. The long-silent step aside, unless there is nothing else, as after importing old results."""
    live = domains.active().exclude(long_silent())
    return live if live.exists() else domains.active()


class DomainFilter(FilterForm):
    _ORDERS: dict[str, Any] = {
        "fall": F("change").asc(nulls_last=True),
        "samples": "-sample_count",
        "recent": F("last_sample_at").desc(nulls_last=True),
    }

    q = LineField(label="Search", hint="Domain or owner")
    show = forms.ChoiceField(
        choices=[
            ("", "Active"),
            ("weak", "Weak"),
            ("finding", "With a finding"),
            ("silent", "Long silent"),
            ("archived", "Archived"),
            ("void", "All voided"),
        ]
    )
    sort = forms.ChoiceField(
        choices=[
            ("", "Weakest first"),
            ("fall", "Biggest fall"),
            ("recent", "Latest activity"),
            ("samples", "Most samples"),
            ("name", "Name"),
        ]
    )
    days = forms.ChoiceField(
        label="Change over", choices=[("1", "24 hours"), ("", "7 days"), ("30", "30 days"), ("90", "90 days")]
    )
    agent = AgentField(widget=forms.HiddenInput)

    def __init__(self, query: Any) -> None:
        super().__init__({"days": ""} | query.dict())
        self.errors.pop("agent", None)  # The picker shows it.

    @property
    def since(self) -> datetime:
        return timezone.now() - timedelta(int(self.chosen("days") or 7))

    def apply(self, domains: DomainQuerySet, current: DomainQuerySet) -> DomainQuerySet | list[Domain]:
        """`current` are those of `domains` that are in view. Each is given its score `then`."""
        if text := self.chosen("q"):  # A search finds the silent too.
            domains = domains.filter(matching(text, "name", "owner"))
            current = domains.active()
        shown = {
            "weak": current.weak(),
            "finding": current.filter(assessment__has_trouble=True),
            "silent": domains.active().filter(long_silent()),
            "archived": domains.archived().staying(),
            "void": domains.filter(sample_count=0).staying(),
        }
        listed = shown.get(self.chosen("show"), current).annotate(then=score_before(self.since))
        if self.chosen("sort") == "name":  # Here, since the two databases sort text differently.
            return sorted(listed, key=lambda domain: (domain.name.casefold(), domain.pk))
        order = self._ORDERS.get(self.chosen("sort"), "score")
        return listed.alias(change=F("score") - F("then")).order_by(order, "id")
