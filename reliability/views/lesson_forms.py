"""The forms and filters of the pages about lessons, prompts and trials."""

from django import forms

from inventory.views.forms import AgentField
from reliability.models import LessonQuerySet
from selfmodel_common.conditions import matching
from selfmodel_common.forms import FilterForm, Form, IdField, LineField, TextField


class GroupField(forms.IntegerField):
    widget = forms.HiddenInput

    def __init__(self) -> None:
        super().__init__(min_value=-(2**62), max_value=2**62)


class NewLessonForm(Form):
    text = TextField(label="Lesson", max_length=2000, widget=forms.Textarea({"rows": 3}))
    success = forms.TypedChoiceField(
        label="Tell it as",
        choices=[("strategy", "What has worked"), ("failure", "Known failure")],
        coerce="strategy".__eq__,
    )
    kept = forms.BooleanField(label="Keep it in the prompt while the domain is healthy, too", required=False)


class ProjectTrialForm(Form):
    agent = LineField()
    project = LineField(required=False, max_length=2000)


class LessonFilter(FilterForm):
    q = LineField()
    group = GroupField()
    kind = forms.ChoiceField(choices=[("failure", "failure"), ("strategy", "strategy")])

    def apply(self, lessons: LessonQuerySet) -> LessonQuerySet:
        if text := self.chosen("q"):
            lessons = lessons.filter(matching(text, "text"))
        if self.chosen("group") is not None:
            lessons = lessons.filter(shape=self.chosen("group"), success=self.chosen("kind") == "strategy")
        return lessons


class AgentFilter(FilterForm):
    agent = AgentField(empty_label="All agents")
    domain = IdField()


class PromptFilter(FilterForm):
    agent = AgentField()
    host = LineField(suggestions="host-names", hint="None")
    project = LineField(suggestions="project-names", hint="All projects")
    focus = LineField(suggestions="domain-names", hint="All domains")
    session = LineField(hint="None")
    max_chars = forms.IntegerField(label="Character limit", min_value=0)
