"""Guessing the field of a column whose name is not one of ours."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from reliability.imports.cells import ANSWERS
from reliability.imports.column_names import USUAL_NAMES, bare, field_named
from reliability.imports.options import ImportOptions
from selfmodel_common.shared.dates import find_day_first, read_date
from selfmodel_common.shared.text import one_line

_ALWAYS_GUESSED = ["occurredAt", "task", "seconds", "tokens", "cost"]
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm])?")
_CLOCKS = ["timeofday", "time", "clock", "clocktime", "localtime", "starttime", "hour", "uhrzeit", "heure", "hora"]
_MAY_ONLY_SAY_IT_RAN = {"status", "outcome", "result", "ok"}
_RAN = {"success", "succeeded", "ok", "completed", "done", "finished"}
_NO_VERDICT = re.compile("latency|duration|time|elapsed|sec|cost|price|temp|topp|attempt|epoch|trial|retr|cache")


class Guesses(NamedTuple):
    columns: dict[str, str]  # The guessed column for each field.
    results: list[str]  # Every column that may hold the result. With several, none is chosen.
    time_of_day: str  # The column whose time of day completes the date.
    unread_date: str  # A column that is named like a date, but whose first value is not a date.


def guess(values: Mapping[str, Collection[str]], options: ImportOptions) -> Guesses:
    """Guess the fields' columns from the values that each column has in the first records."""
    examples = {column: next(iter(own), "") for column, own in values.items()}
    settled = set(map(field_named, examples))
    # An author who uses our names for these two knows the rest, so a column "error" must not slip into their prompts.
    fields = _ALWAYS_GUESSED if {"domain", "success"} <= settled else USUAL_NAMES
    settled |= options.columns.keys()
    taken = set(map(bare, options.columns.values()))
    free = {bare(column): (one_line(column), one_line(value)) for column, value in examples.items()}
    named = {
        field: [free[name] for name in USUAL_NAMES[field] if name in free and name not in taken]
        for field in fields
        if field not in settled
    }
    dates = named.pop("occurredAt", [])
    named["occurredAt"] = [(column, value) for column, value in dates if _is_date(column, value)]
    results = [column for column, _ in named.get("success", [])]
    columns = {field: found[0][0] for field, found in sorted(named.items()) if found}
    if len(results) == 1:
        spoken_for = taken | set(map(bare, columns.values()))
        results += _rivals_of(results[0], values, spoken_for)
    if len(results) > 1:  # Choose none: "status" may only say that the job ran, and "reward" how it went.
        del columns["success"]
    date = options.columns.get("occurredAt") or columns.get("occurredAt", "")
    time = next((free[name][0] for name in _CLOCKS if _TIME_OF_DAY.fullmatch(free.get(name, ("", ""))[1])), "")
    unread = [column for column, _ in dates if bare(column) != "time" and not date]
    completes = bare(date) in ("date", "day")
    return Guesses(columns, results, time if completes else "", unread[0] if unread else "")


def _rivals_of(result: str, values: Mapping[str, Collection[str]], spoken_for: Collection[str]) -> list[str]:
    """Return the columns that look like verdicts, if the guessed column may only say that the job ran."""
    said = {value.casefold() for column, own in values.items() if bare(column) == bare(result) for value in own}
    if bare(result) not in _MAY_ONLY_SAY_IT_RAN or not said & _RAN:
        return []
    free = [each for each in values if bare(each) not in spoken_for and not field_named(each)]
    grades = {one_line(column): set(map(_grade, values[column])) for column in free}
    return [
        column
        for column, own in grades.items()
        if own - {1} and None not in own and not _NO_VERDICT.search(bare(column))
    ]


def _grade(text: str) -> float | None:
    with suppress(ValueError):
        return number if 0 <= (number := float(text.replace(",", "."))) <= 1 else None
    return ANSWERS.get(text.casefold())


def _is_date(column: str, text: str) -> bool:
    if bare(column) == "time" and re.fullmatch(r"\d{1,9}([.,]\d+)?", text):
        return False  # This is a duration, which might pass for a spreadsheet's day number.
    try:
        read_date(text, day_first=bool(find_day_first([text])))
    except ValueError:
        return False
    return True


def with_time_of_day(date: object, time: object) -> object:
    day = str(date).removesuffix("T00:00:00")  # A workbook gives a date as midnight of that day.
    if time and re.fullmatch(r"\d{5}", day.strip()):  # A spreadsheet's day number.
        with suppress(ValueError):
            day = read_date(day.strip(), day_first=None).date().isoformat()
    return f"{day} {time}" if date and time and ":" not in day else date
