from django import forms

from inventory.capabilities import SECTIONS
from inventory.fields import AgentField, DateOrderField, FilterForm, Form, LineField, OnceForm
from inventory.models import Host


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
