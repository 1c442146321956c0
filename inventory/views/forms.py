from typing import Any

from django import forms

from inventory.capabilities import SECTIONS
from inventory.models import Agent, Host
from selfmodel_common.forms import DateOrderField, FilterForm, Form, LineField, OnceForm


class AgentField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, *, empty_label: str | None = None, **kwargs: Any) -> None:
        super().__init__(Agent.objects.all(), empty_label=empty_label, **kwargs)


class MatrixFilter(FilterForm):
    q = LineField(label="Capability", hint="ffmpeg")
    host = LineField(hint="build-")
    kind = forms.ChoiceField(choices=[("", "All kinds"), *((kind, name.title()) for name, kind in SECTIONS.items())])
    agent = AgentField(empty_label="All agents")
    drift = forms.BooleanField(label="Only differences")
    retired = forms.BooleanField(label="Archived and silent hosts")


class GapFilter(FilterForm):
    q = LineField(label="Search")
    state = forms.ChoiceField(choices=[("", "Open"), ("closed", "Closed or lapsed"), ("all", "All")])
    agent = AgentField(empty_label="All agents")


class HostForm(Form):
    agent = AgentField()
    host = LineField(suggestions="host-names")


class GapForm(HostForm, OnceForm):
    what = LineField(label="What failed", hint="convert video")
    why = LineField(max_length=2000, hint="ffmpeg is not installed")
    capability = LineField(
        required=False, hint="binary:ffmpeg", help_text="The agent is told it cannot use this until the gap closes."
    )


class GapUploadForm(HostForm):
    file = forms.FileField(label="capability-gaps.md", help_text="Lines of “- what failed | why | date”.")
    date_order = DateOrderField()


def host_names() -> list[str]:
    return sorted(set(Host.objects.current().values_list("name", flat=True)[:1000]))
