"""Recognising our fields by the names of a file's columns."""

import re
from functools import lru_cache

from reliability.schemas import ImportedOutcome
from selfmodel_common.shared.text import one_line

TIME_OF_DAY = "timeOfDay"  # No field of an outcome: it completes a date.
FIELDS = [*(field.alias or name for name, field in ImportedOutcome.model_fields.items()), TIME_OF_DAY]
LABEL = "label."
SINCE_RELEASE_2 = {"mistakes", "captured", "firstTime", "seconds", "tokens", "cost", "amend", "undated"}
_SINCE_RELEASE_1 = SINCE_RELEASE_2 | {"task", "run", "url", "labels", "held"}

# What other people call each field, the likeliest first.
USUAL_NAMES = {
    field: names.split()
    for field, names in {
        "domain": "category tasktype kindofwork area suite",
        "success": "passed pass correct isresolved resolved succeeded result outcome verdict status reward score ok",
        "occurredAt": "timestamp datetime date when completedat finishedat createdat startedat day time",
        "task": "taskid taskname instanceid testcase testid testname test",
        "failurePattern": "failurereason failure whatwentwrong errormessage error",
        "strategy": "whatworked",
        "model": "modelname",
        "host": "hostname",
        "seconds": "durationseconds elapsedseconds",
        "tokens": "totaltokens",
        "cost": "costusd totalcostusd totalcost",
        "note": "notes comment comments",
    }.items()
}


def bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold() or name.strip()


_BY_BARE_NAME = {bare(field): field for field in FIELDS}


@lru_cache(maxsize=256)
def field_named(column: str) -> str:
    """Return the field with the same name as the column, ignoring case and punctuation, or "" if there is none."""
    name = one_line(column)
    if name.casefold().startswith(LABEL) and (label := name[len(LABEL) :].strip()):
        return LABEL + label
    return _BY_BARE_NAME.get(bare(name), "")


def is_later_field(field: str) -> bool:
    """Return whether the field was added after release 1, which ignored a column of that name.

    An invalid value in such a column is left out and not refused, so that a file that release 1 accepted still imports.
    """
    return field in _SINCE_RELEASE_1 or field.startswith(LABEL)
