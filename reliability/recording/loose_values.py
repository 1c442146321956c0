"""Reading mistakes and amounts from a file's cell or a span's attribute, where they may be written in several ways."""

import json
import re
from collections.abc import Mapping
from typing import Any

from reliability.schemas import ReportedMistake
from selfmodel_common.api import explain
from selfmodel_common.shared.text import one_line

_NOTHING = {"", "-", "--", "\u2013", "\u2014", "?", "n/a", "na", "#n/a", "nan", "nil", "null", "none", "unknown"}
_NO_MISTAKE = _NOTHING | {"no", "false", "nothing", "no mistake", "no mistakes", "not applicable"}
_LETTER = re.compile(r"[^\W\d_]")
_NOT_WORDS = re.compile(r"yes|y|n|true|[\d.]+e[+-]?\d+")
_STARTS_AS_JSON = re.compile(r"""(?:\[\s*)?\{\s*["']|\[\s*["']""")  # “[E501] line too long” is a plain text.
_WHOLE = re.compile(r"([0-9]{1,16})(?:\.0)?")  # pandas writes 1200.0 in a column that has blanks.
_DECIMAL = re.compile(r"(?:[0-9]+|[0-9]*[.,][0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_IN_DOUBT = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")  # The mark may stand before thousands or decimals.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?P<mark>[ '.,])[0-9]{3}(?:(?P=mark)[0-9]{3})*(?:(?!(?P=mark))[.,][0-9]+)?")


class OtherKind(ValueError):
    """The value is no faulty form of the field. It is something else, such as a count where mistakes were expected."""


def is_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().casefold() in _NOTHING)


def whole_number(value: object) -> int | None:
    if is_nothing(value):
        return None
    if not (found := _WHOLE.fullmatch(_ungrouped(one_line(str(value))))):
        raise OtherKind("must be a whole number, 0 or more")
    return int(found[1])


def dollars(value: object) -> float | None:
    return _amount(value, r"US\$|\$|USD", "US dollars")


def seconds(value: object) -> float | None:
    return _amount(value, r"s(?:ec(?:ond)?s?)?", "seconds")


def _amount(value: object, unit: str, noun: str) -> float | None:
    if is_nothing(value):
        return None
    text = re.sub(rf"^(?:{unit}) ?| ?(?:{unit})$", "", one_line(str(value)), flags=re.IGNORECASE)
    if "," in text and _IN_DOUBT.fullmatch(text):
        raise ValueError("has a comma that may mark thousands or decimals")
    if not _DECIMAL.fullmatch(text := _ungrouped(text)):
        raise OtherKind(f"must be a number of {noun}, 0 or more")
    return float(text.replace(",", "."))


def _ungrouped(number: str) -> str:
    """Remove the marks between thousands, as in 1 800 or 1.250,75."""
    found = _GROUPED.fullmatch(number)
    return number.replace(found["mark"], "") if found and not _IN_DOUBT.fullmatch(number) else number


def mistakes_in(value: object) -> list[dict[str, Any]]:
    """Return the mistakes in a plain text, an object or a list of those, any of which may be written as JSON."""
    items = _parsed(value)
    return [mistake for item in (items if isinstance(items, list) else [items]) if (mistake := _mistake(_parsed(item)))]


def _parsed(value: object) -> object:
    if not isinstance(value, str) or not (text := one_line(value)).startswith(("[", "{")):
        return value
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        if _STARTS_AS_JSON.match(text):
            raise ValueError("is not valid JSON") from error
        return value


def _mistake(item: object) -> dict[str, Any] | None:
    if isinstance(item, dict):
        if not item.keys() <= ReportedMistake.model_fields.keys():
            raise ValueError(f"must have objects with no fields but {', '.join(ReportedMistake.model_fields)}")
        try:
            return item | {"calls": whole_number(item.get("calls"))}
        except OtherKind as error:
            raise ValueError(f"has a mistake whose calls {error}") from error
    text = str(item).strip().casefold().removesuffix(".")
    if text in _NO_MISTAKE:
        return None
    if not isinstance(item, str) or not _LETTER.search(text) or _NOT_WORDS.fullmatch(text):
        raise OtherKind("must say what each mistake was")
    return {"text": item}


def explain_outcome(problem: Mapping[str, Any]) -> str:
    """Word one of pydantic's errors as `explain` does, and name the part of a mistake that is at fault."""
    field, *within = problem["loc"]
    return (
        f"has a mistake whose {within[1]} {explain(problem)}"
        if field == "mistakes" and within[1:]
        else explain(problem)
    )
