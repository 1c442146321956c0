"""The forms for uploading a file, and for changing how the file is read."""

import io
from typing import IO, Any

from django import forms
from django.conf import settings

from reliability.imports.formats.recognising import FORMATS
from reliability.imports.options import MEANINGS, ImportOptions
from reliability.imports.preview import Preview
from reliability.models import Import
from selfmodel_common.forms import DateOrderField, Form, LineField, PairsField
from selfmodel_common.shared.packing import Member, name_for, packed

_FIELD_LABELS = {
    "success": "Result",
    "domain": "Domain",
    "occurredAt": "Time",
    "timeOfDay": "Time of day",
    "task": "Task",
    "failurePattern": "What went wrong",
    "strategy": "What worked",
    "id": "Id",
    "model": "Model",
    "host": "Host",
    "run": "Run",
    "sessionId": "Session",
    "url": "Link",
    "note": "Note",
    "missing": "Missing capability",
    "voided": "Voided",
    "mistakes": "Mistakes on the way",
    "firstTime": "Right first time",
    "seconds": "Seconds",
    "tokens": "Tokens",
    "cost": "Cost in dollars",
    "captured": "Lesson is captured",
}
_ALWAYS_SHOWN = {"success", "domain", "occurredAt", "task", "failurePattern", "id"}


class _SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    """Cleans to a name and a file, which is a zip if several were chosen."""

    widget = _SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> tuple[str, IO[bytes]]:
        uploads = [forms.FileField.clean(self, each) for each in data or [None]]
        name = name_for([each.name for each in uploads])
        if len(uploads) == 1:
            return name, uploads[0].file
        return name, io.BytesIO(packed(Member(each.name, each.read()) for each in uploads))


class ImportForm(Form):
    agent = LineField(max_length=100, suggestions="agent-names", help_text="An admin can also name a new one.")
    file = _FilesField(help_text=f"{FORMATS}. Several files are one run. Up to 50 MB.")
    date_order = DateOrderField()
    time_zone = LineField(required=False, initial=settings.TIME_ZONE, help_text="For times without an offset.")

    def options(self) -> ImportOptions:
        return ImportOptions(day_first=self.cleaned_data["date_order"], time_zone=self.cleaned_data["time_zone"])


class PreviewForm(Form):
    domain = LineField(label="One domain for all rows", required=False, max_length=100)
    run = LineField(label="Name it as one run", required=False)
    pass_mark = forms.FloatField(required=False, help_text="For results that are numbers.")
    encoding = LineField(required=False, suggestions="encodings")
    time_zone = LineField(required=False, hint=settings.TIME_ZONE, help_text="For times without an offset.")
    date_order = DateOrderField()
    sheet = LineField(required=False)
    rows = LineField(label="Path to the list of rows", required=False, hint="data.results")
    label = PairsField(label="Labels for all rows", hint="prompt=v12")
    link = LineField(label="Link to each row’s trace", required=False, max_length=1000, hint="https://…/{traceId}")
    amend = forms.BooleanField(label="Amend the outcomes that have these ids", required=False)
    add = forms.BooleanField(label="Add the rows as further results, and replace nothing", required=False)
    add_new = forms.BooleanField(label="Skip the equal rows, and add the rest", required=False)

    def __init__(self, data: Any, *, job: Import, preview: Preview) -> None:
        self._given, self._preview = ImportOptions.model_validate(job.options), preview
        self._question = f"column_{job.problem_field}" if job.problem_field == "success" else job.problem_field
        order = {True: "day", False: "month", None: ""}[self._given.day_first]
        adding = {"add": self._given.add is True, "add_new": self._given.add == "new"}
        super().__init__(data, initial=self._given.model_dump(by_alias=False) | adding | {"date_order": order})
        self.fields["encoding"].widget.attrs["placeholder"] = preview.encoding or False
        self.fields["run"].widget.attrs["placeholder"] = preview.run or False
        unset = "As the tool gives it" if preview.is_from_tool else "No column"
        for field, label in _FIELD_LABELS.items():
            source = self._given.columns.get(field) or preview.columns.get(field, "")
            choices = [("", unset), *((name, name) for name in dict.fromkeys([*preview.offered, source]) if name)]
            self.fields[f"column_{field}"] = forms.ChoiceField(
                label=label, choices=choices, required=False, initial=source
            )
        self._odd_values = sorted({*self._given.meanings, *preview.odd_values})
        for number, text in enumerate(self._odd_values):
            self.fields[f"value_{number}"] = forms.ChoiceField(
                label=f"“{text}”" if text else "A blank",
                choices=[("", "Choose"), *MEANINGS.items()],
                required=False,
                initial=self._given.meanings.get(text),
            )
        if self._question in self.fields and self._question != "add_new":  # Neither of its two answers is the default.
            self.fields[self._question].widget.attrs |= {"autofocus": True, "aria-invalid": "true"}

    @property
    def settings(self) -> list[forms.BoundField]:
        is_workbook = self._preview.format.startswith("Workbook") or self._question == "sheet"
        left_out = {"encoding" if is_workbook else "sheet"}
        if self._question != "rows" and not self._given.rows:
            left_out.add("rows")
        if self._question != "add_new" and not self._given.add:
            left_out.add("add_new")
        return [self[name] for name in self.base_fields if name not in left_out]

    @property
    def meanings(self) -> list[forms.BoundField]:
        return [self[f"value_{number}"] for number in range(len(self._odd_values))]

    @property
    def main_columns(self) -> list[forms.BoundField]:
        return [self[f"column_{field}"] for field in _FIELD_LABELS if self._is_main(field)]

    @property
    def other_columns(self) -> list[forms.BoundField]:
        return [self[f"column_{field}"] for field in _FIELD_LABELS if not self._is_main(field)]

    def _is_main(self, field: str) -> bool:
        return field in _ALWAYS_SHOWN or bool(self[f"column_{field}"].initial)

    def options(self) -> ImportOptions:
        columns, given = self._given.columns, self.cleaned_data
        for field in _FIELD_LABELS:
            if f"column_{field}" in self.changed_data:
                columns[field] = given[f"column_{field}"]
                if self._preview.is_from_tool and not columns[field]:
                    del columns[field]
        plain = {name: given[name] for name in self.base_fields if name not in ("date_order", "add_new")}
        if given["add_new"]:
            plain["add"] = "new"
        column = [f"{field}={source}" for field, source in columns.items()]
        meanings = {text: given[f"value_{number}"] for number, text in enumerate(self._odd_values)}
        value = [
            f"{text}={meanings[text]}" for text in dict.fromkeys([*self._given.meanings, *meanings]) if meanings[text]
        ]
        return ImportOptions(**plain, column=column, value=value, day_first=given["date_order"])
