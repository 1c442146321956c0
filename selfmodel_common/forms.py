"""Form fields and base forms that clean text the way the API does."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any

from django import forms
from django.utils import timezone
from pydantic import ValidationError
from pydantic.alias_generators import to_snake

from selfmodel_common.api import explain
from selfmodel_common.errors import Refusal
from selfmodel_common.names import digest, new_id
from selfmodel_common.shared.secret_shapes import masked
from selfmodel_common.shared.text import clean, one_line


class LineField(forms.CharField):
    def __init__(self, *, max_length: int = 255, suggestions: str = "", hint: str = "", **kwargs: Any) -> None:
        """`suggestions` is the id of a datalist, and `hint` a placeholder."""
        super().__init__(max_length=max_length, **kwargs)
        self.widget.attrs |= {"autocomplete": "off", "list": suggestions or False, "placeholder": hint or False}
        self.widget.attrs.pop("maxlength", None)  # A browser would silently cut pasted text short.

    def to_python(self, value: Any) -> str:
        return one_line(str(value or ""))


class TextField(LineField):
    """Free text, which is stored without its secrets."""

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return masked(text, self.max_length or len(text))


class NoteField(TextField):
    widget = forms.Textarea({"rows": 2})

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=10_000, **kwargs)

    def to_python(self, value: Any) -> str:
        return clean(str(value or ""))


class PairsField(NoteField):
    """A text area that cleans to a list of NAME=VALUE strings."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, help_text="One name=value on each line.", **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        pairs = list(filter(None, map(one_line, super().clean(value).splitlines())))
        if not all("=" in pair for pair in pairs):
            raise forms.ValidationError("Write each as name=value.")
        return pairs


class IdField(forms.IntegerField):
    widget = forms.HiddenInput

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=2**63 - 1, **kwargs)


def _check_year(day: date) -> None:
    if not 1900 <= day.year < 3000:
        raise forms.ValidationError("Enter a year from 1900 to 2999.")


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    default_validators = [_check_year]


class MomentInput(forms.DateTimeInput):
    """A text input with a calendar. `datetime-local` would refuse a date with no time, and drop a time's offset."""

    template_name = "parts/moment.html"


class MomentField(forms.DateTimeField):
    """An ISO 8601 date, with or without a time. A value with no offset is read in the reader's time zone."""

    widget = MomentInput({"placeholder": "yyyy-mm-dd hh:mm", "autocomplete": "off"}, "%Y-%m-%d %H:%M")
    input_formats = ["%Y-%m-%d"]  # Django's default formats would read 01/02/2026 as January.
    default_validators = [_check_year]
    default_error_messages = {"invalid": "Write it as 2026-05-12 or 2026-05-12 09:30."}

    def to_python(self, value: Any) -> datetime | None:
        moment: datetime | None = super().to_python(value)
        if moment is None or moment.tzinfo == timezone.get_current_timezone():
            return moment
        _check_year(moment)
        return moment.astimezone(UTC)  # PostgreSQL refuses an offset of 16 hours or more.


class DateOrderField(forms.TypedChoiceField):
    """A choice that cleans to True for day first, False for month first, or None to work it out from the file."""

    def __init__(self) -> None:
        choices = [("", "Work it out from the file"), ("day", "1 February (day first)"), ("month", "2 January")]
        super().__init__(
            label="01/02/2026 means", choices=choices, coerce="day".__eq__, empty_value=None, required=False
        )


class Form(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""

    @contextmanager
    def catching_refusals(self) -> Iterator[None]:
        """Show a refusal from the block as this form's error, and carry on after the block."""
        try:
            yield
        except Refusal as refusal:
            self._refuse(refusal.field, refusal.message)
        except ValidationError as error:
            for problem in error.errors():
                self._refuse(to_snake(str(problem["loc"][0])), f"This {explain(problem)}.")

    def _refuse(self, field: str, message: str) -> None:
        self.add_error(field if field in self.fields and not self[field].is_hidden else None, message)


class OnceForm(Form):
    """A form that counts once, however many times it is sent."""

    token = LineField(required=False, widget=forms.HiddenInput, initial=new_id)

    def submission_id(self) -> str:
        # The id covers the content too, so that going back and sending something else counts as a new submission.
        return f"form-{digest(repr(self.cleaned_data))}" if self.cleaned_data["token"] else ""


class FilterForm(Form):
    """Filters read from the URL. Every filter is optional, and a filter that cannot be read shows its error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, auto_id="filter_%s", **kwargs)
        for field in self.fields.values():
            field.required = False
        self.is_valid()

    def chosen(self, name: str) -> Any:
        return self.cleaned_data.get(name)
