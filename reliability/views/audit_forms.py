"""The audit's filters, and the single form that holds everything typed during a review."""

from datetime import date
from typing import Any

from django import forms
from django.utils import timezone

from inventory.views.forms import AgentField
from reliability.audit.rows import Row
from reliability.audit.sections import NOBODY, Scope
from reliability.audit.sheets import Sheet
from reliability.corrections.domains import follow_up
from reliability.models import Domain, LogEntry
from selfmodel_common.errors import NotFound
from selfmodel_common.forms import DayField, FilterForm, Form, LineField, NoteField, TextField


class AuditFilter(FilterForm):
    agent = AgentField(empty_label="All agents")
    owner = LineField(widget=forms.Select)
    since = DayField(label="From")
    until = DayField(label="To")
    silent = forms.BooleanField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        agent = self.chosen("agent")
        self.scope = Scope(agent.pk if agent else None, self.chosen("owner") or "")
        in_use = Domain.objects.active().values_list("owner", flat=True).distinct()
        self.owners = sorted({*in_use, self.scope.owner} - {"", NOBODY}, key=str.casefold)
        named = [(owner, owner) for owner in self.owners]
        self.fields["owner"].widget.choices = [("", "Any owner"), (NOBODY, "No owner"), *named]

    @property
    def is_of_the_past(self) -> bool:
        return bool((self.chosen("until") or date.max) < timezone.localdate())

    def clean(self) -> None:
        since, until = self.chosen("since"), self.chosen("until")
        if since and since > min(until or date.max, timezone.localdate()):
            self.add_error("since", "The period must start before it ends, and not in the future.")


class RowForm(Form):
    owner = TextField(required=False, max_length=150, suggestions="people", hint="No owner")
    note = NoteField(required=False)

    def __init__(self, data: Any, row: Row) -> None:
        super().__init__(data, prefix=f"domain-{row['domain_id']}", initial={"owner": row["owner"]})
        self.row = row
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = f"{name.title()} of {row['domain']} ({row['agent']})"

    def save(self, sheet: Sheet, by: str) -> None:
        # Save the owner only if it was edited, since a colleague may have named an owner after the sheet was drawn.
        owner = self.cleaned_data["owner"] if "owner" in self.changed_data else None
        note, pk = self.cleaned_data["note"], self.row["domain_id"]
        if LogEntry.objects.filter(domain=pk, by=by, why=note, at__gte=sheet.drawn_at).exists():
            note = ""  # The same sheet has been sent before.
        with self.catching_refusals():
            if not (domain := Domain.objects.filter(pk=pk).first()):
                raise NotFound("This domain has been merged into another. Move what you typed to that one.")
            follow_up(domain=domain, owner=owner, note=note, by=by)
            self.row["owner"] = self.cleaned_data["owner"]


class ReviewForm(Form):
    summary = NoteField(required=False, label="What did you decide?")

    def __init__(self, data: Any, sheet: Sheet, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self.sheet = sheet
        self.rows = {row["domain_id"]: RowForm(_data_if_sent(data, row), row) for row in sheet.rows}

    @property
    def typed_rows(self) -> list[RowForm]:
        return [form for form in self.rows.values() if form.is_bound and form.has_changed()]

    def save_rows(self, by: str) -> bool:
        """Save each row that is valid, and return whether all the rows were saved."""
        for form in self.typed_rows:
            if form.is_valid():
                form.save(self.sheet, by)
        return not any(form.errors for form in self.typed_rows)


def _data_if_sent(data: Any, row: Row) -> Any:
    """Return the data only if it includes the row, so that a row that was not sent does not lose its owner."""
    return data if data and f"domain-{row['domain_id']}-owner" in data else None
