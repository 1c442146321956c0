"""The forms for recording an outcome, and for corrections and deletions."""

from typing import Any

from django import forms
from django.utils.text import format_lazy

from inventory.views.forms import AgentField
from reliability.models import Domain
from reliability.recording.entries import Entry
from reliability.recording.outcomes import record_outcomes
from reliability.schemas import Outcome
from selfmodel_common.forms import (
    Form,
    IdField,
    LineField,
    MomentField,
    NoteField,
    OnceForm,
    PairsField,
    TextField,
)
from selfmodel_common.names import key_of
from selfmodel_common.times import reader_zone_name

_DETAILS = ("host", "model", "occurred_at", "task", "run", "labels", "url", "note", "voided")


class VerdictForm(Form):
    result = forms.ChoiceField(choices=[("success", "Success"), ("failure", "Failure")], widget=forms.RadioSelect)
    failure_pattern = TextField(label="What went wrong", required=False, max_length=2000, suggestions="known-failures")
    strategy = TextField(label="What worked", required=False, max_length=2000, suggestions="known-strategies")

    @property
    def verdict(self) -> tuple[bool, str]:
        """Return the result, and the name of the field that has its lesson."""
        success = self.cleaned_data["result"] == "success"
        return success, "strategy" if success else "failure_pattern"


class OutcomeForm(VerdictForm, OnceForm):
    host = LineField(required=False, suggestions="host-names")
    model = LineField(required=False, suggestions="model-names")
    task = LineField(required=False, help_text="The job or test case. Its retries share the name.")
    run = LineField(required=False)
    labels = PairsField(hint="prompt=v12")
    url = LineField(label="Link to its trace or log", required=False, max_length=2000)
    voided = forms.BooleanField(label="Keep it out of the score", required=False)
    occurred_at = MomentField(
        label=format_lazy("When ({})", reader_zone_name), required=False, help_text="Leave it empty for now."
    )
    note = NoteField(required=False, help_text="For people only: it never goes into a prompt.")

    @property
    def details(self) -> list[forms.BoundField]:
        return [self[name] for name in _DETAILS]

    @property
    def has_details(self) -> bool:
        return any(field.value() for field in self.details)

    def record(self, *, agent_id: int, domain: str, reporter: str) -> Entry:
        given, (success, lesson_field) = self.cleaned_data, self.verdict
        shown = {name: given[name] for name in (lesson_field, *_DETAILS)}
        shown["labels"] = dict(pair.split("=", 1) for pair in given["labels"])
        outcome = Outcome(domain=domain, success=success, id=self.submission_id(), **shown)
        return record_outcomes(agent_id=agent_id, outcomes=[outcome], reporter=reporter)[0]


class AnyDomainOutcomeForm(OutcomeForm):
    agent = AgentField()
    domain = LineField(max_length=100, suggestions="domain-names", help_text="Pick one in use, or name a new one.")


class ReasonForm(Form):
    why = TextField(max_length=2000, help_text="It goes into the domain's log, with your name.")


class AmendForm(VerdictForm, ReasonForm):
    pass


class VoidForm(ReasonForm):
    # The person has not agreed to change samples that arrived after the preview.
    newest = IdField()


class DeletionForm(Form):
    name = LineField()
    why = TextField(max_length=2000, help_text="It is logged, with your name.")

    def __init__(self, *args: Any, name: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._name = name
        self.fields["name"].label = f"Type “{name}” to confirm"
        self.fields["name"].widget.attrs["data-secret"] = True  # This stops a saved draft from filling in the name.

    def clean_name(self) -> str:
        if key_of(self.cleaned_data["name"]) != key_of(self._name):
            raise forms.ValidationError("That is not the name.")
        return self._name


class RenameForm(ReasonForm):
    field_order = ["name"]
    name = LineField(label="New name", max_length=100)


class MergeDomainForm(ReasonForm):
    field_order = ["target"]
    target = forms.ModelChoiceField(Domain.objects.none(), label="Merge into", empty_label="Choose a domain")

    def __init__(self, *args: Any, source: Domain, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        target = self.fields["target"]
        assert isinstance(target, forms.ModelChoiceField)
        target.queryset = source.agent.domains.exclude(pk=source.pk).order_by("name")


class WordingForm(ReasonForm):
    field_order = ["text"]
    text = TextField(label="Wording", max_length=2000, widget=forms.Textarea({"rows": 3}))


class FollowUpForm(Form):
    owner = TextField(required=False, max_length=150, suggestions="people", show_hidden_initial=True)
    note = NoteField(required=False, label="Add a note")
