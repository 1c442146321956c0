from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.conf import settings

from inventory.views import AgentField
from reliability.models import Domain
from reliability.recording import Entry, record_outcomes
from reliability.schemas import Outcome
from selfmodel_common.forms import DateOrderField, Form, IdField, LineField, MomentField, NoteField, OnceForm


class OutcomeForm(OnceForm):
    result = forms.ChoiceField(choices=[("success", "Success"), ("failure", "Failure")], widget=forms.RadioSelect)
    failure_pattern = LineField(label="What went wrong", required=False, max_length=2000, suggestions="known-failures")
    strategy = LineField(label="What worked", required=False, max_length=2000, suggestions="known-strategies")
    host = LineField(required=False, suggestions="host-names")
    model = LineField(required=False, suggestions="model-names")
    occurred_at = MomentField(label=f"When ({settings.TIME_ZONE})", required=False, help_text="Leave it empty for now.")
    note = NoteField(required=False, help_text="For people only: it never goes into a prompt.")

    @property
    def details(self) -> list[forms.BoundField]:
        return [self[name] for name in ("host", "model", "occurred_at", "note")]

    @property
    def has_details(self) -> bool:
        return any(field.value() for field in self.details)

    def record(self, *, agent_id: int, domain: str, reporter: str) -> Entry:
        given = self.cleaned_data
        success = given["result"] == "success"
        shown = ["strategy" if success else "failure_pattern", "host", "model", "occurred_at", "note"]
        outcome = Outcome(domain=domain, success=success, id=self.submission_id(), **{n: given[n] for n in shown})
        return record_outcomes(agent_id=agent_id, outcomes=[outcome], reporter=reporter)[0]


class AnyDomainOutcomeForm(OutcomeForm):
    agent = AgentField()
    domain = LineField(max_length=100, suggestions="domain-names", help_text="Pick one in use, or name a new one.")


class ImportForm(Form):
    agent = LineField(max_length=100, suggestions="agent-names", help_text="An admin can also name a new one.")
    file = forms.FileField(help_text="CSV or JSON Lines, up to 50 MB.")
    date_order = DateOrderField()
    time_zone = LineField(required=False, initial=settings.TIME_ZONE, help_text="For times without an offset.")

    def clean_time_zone(self) -> ZoneInfo:
        name = self.cleaned_data["time_zone"] or settings.TIME_ZONE
        if name not in available_timezones():
            raise forms.ValidationError("Use a name such as Europe/Berlin or UTC.")
        return ZoneInfo(name)


class ReasonForm(Form):
    why = LineField(max_length=2000, help_text="It goes into the domain's log, with your name.")


class VoidForm(ReasonForm):
    # What arrived after the preview is not part of what the person agreed to.
    newest = IdField()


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
    text = LineField(label="Wording", max_length=2000, widget=forms.Textarea({"rows": 3}))


class FollowUpForm(Form):
    owner = LineField(required=False, max_length=150, suggestions="people", show_hidden_initial=True)
    note = NoteField(required=False, label="Add a note")


class FinishReviewForm(Form):
    summary = NoteField(required=False, label="What did you decide?")
    previous = IdField(required=False)
