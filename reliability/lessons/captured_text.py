"""Recognising a captured text that its sender did not mark, and the key of the lesson that a captured text joins."""

import re

from selfmodel_common.names import key_of
from selfmodel_common.shared.mistakes import Mistake

_FROM_A_COMMAND = re.compile(r"\S+ (?:exited \d+|was ended by signal \d+)(?:: |$)")
_EXCEPTION = re.compile(r"([^\W\d]\w*)(?:: |$)")
_TRACEBACK = "Traceback (most recent call last):"
_USUAL_EXCEPTIONS = ("Error", "Exception", "Timeout")


def looks_captured(*, text: str, success: bool, external_id: str, note: str) -> bool:
    """Return whether the outcome shows that its lesson came from a program's output.

    Clients up to release 2 never say so, and neither do the exports of those releases.
    """
    is_traced = external_id.startswith("otel-")
    if is_traced and (note.startswith("Evaluation: ") or external_id.endswith("-crash")):
        return True
    if success:
        return False
    if external_id.startswith("turn-") or _FROM_A_COMMAND.match(text):
        return True
    if not (is_traced or note) or not (named := _EXCEPTION.match(text)):
        return False
    # `track` sends the traceback as the note, even when the failure's text was written with `work.fail`.
    was_raised = _TRACEBACK in note and f"{named[1]}{':' * (named[1] != text)}" in note
    return was_raised or (is_traced and named[1].endswith(_USUAL_EXCEPTIONS))


def mistake_key(mistake: Mistake) -> str:
    return key_of(f"mistake:{mistake.group}")


def captured_key(success: bool, text: str) -> str:
    """Return the wording key that all captured texts of one shape share."""
    return key_of(f"captured {'strategy' if success else 'failure'}:{Mistake(text).group}")
