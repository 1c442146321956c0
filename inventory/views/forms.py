"""The filters and forms of the host and gap pages."""

from typing import Any

from django import forms

from inventory.capabilities import SECTIONS
from inventory.hosts import find_host
from inventory.models import Agent, Host
from selfmodel_common.forms import DateOrderField, FilterForm, Form, LineField, OnceForm
from selfmodel_common.names import key_of


class AgentField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, *, empty_label: str | None = None, **kwargs: Any) -> None:
        super().__init__(Agent.objects.all(), empty_label=empty_label, **kwargs)


class HostsFilter(FilterForm):
    host = LineField(hint="build-")
    agent = AgentField(empty_label="All agents")
    retired = forms.BooleanField(label="All hosts, live or not")


class MatrixFilter(HostsFilter):
    field_order = ["q", "host", "kind", "agent", "drift"]
    q = LineField(label="Who lacks", hint="ffmpeg")
    kind = forms.ChoiceField(choices=[("", "All kinds"), *((kind, name.title()) for name, kind in SECTIONS.items())])
    drift = forms.BooleanField(label="Only differences")


class CapabilityFilter(HostsFilter):
    name = LineField(max_length=300, widget=forms.HiddenInput)  # This fits the longest name with its `kind:` prefix.


class SessionFilter(FilterForm):
    session = LineField()


class GapFilter(FilterForm):
    q = LineField(label="Search")
    state = forms.ChoiceField(choices=[("", "Open"), ("closed", "Closed or lapsed"), ("all", "All")])
    agent = AgentField(empty_label="All agents")
    live = forms.BooleanField(label="Only live hosts")


class HostForm(Form):
    """A form that names one of an agent's hosts, and asks for confirmation before it adds a new host."""

    agent = AgentField()
    host = LineField(suggestions="host-names")
    new_host = forms.BooleanField(label="Add it as a new host", required=False, widget=forms.HiddenInput)

    def clean(self) -> None:
        agent, name = self.cleaned_data.get("agent"), self.cleaned_data.get("host")
        if agent and name and not find_host(agent.pk, name):
            self.fields["new_host"].widget = forms.CheckboxInput()
            if not self.cleaned_data["new_host"]:
                self.add_error("host", _question_about(agent, name))


def _question_about(agent: Agent, name: str) -> str:
    owners = ", ".join(each.name for each in Agent.objects.filter(hosts__key=key_of(name))[:3])
    elsewhere = f" That name is a host of {owners}, whose gaps are kept apart." if owners else ""
    return f"{agent} has no host named “{name}”.{elsewhere} Change the agent or the name, or add it as a new host."


class GapForm(HostForm, OnceForm):
    what = LineField(label="What failed", hint="convert video")
    why = LineField(max_length=2000, hint="ffmpeg is not installed")
    capability = LineField(
        required=False, hint="binary:ffmpeg", help_text="The agent is told it cannot use this until the gap closes."
    )


class GapUploadForm(HostForm):
    file = forms.FileField(label="capability-gaps.md", help_text="Lines of “- what failed | why | date”.")
    date_order = DateOrderField()


def host_names(form: Form) -> list[str]:
    """Return the host names to suggest: those of the form's agent, which is the first agent until one is chosen."""
    chosen = HostsFilter({"agent": form["agent"].value()}).chosen("agent")
    hosts = Host.objects.live().filter(agent=chosen or Agent.objects.first())
    return sorted(set(hosts.order_by("-last_seen").values_list("name", flat=True)[:1000]))
