"""Reading the cells that hold a yes or a no, an amount, or mistakes."""

from collections.abc import Callable

from reliability.recording.loose_values import OtherKind, dollars, is_nothing, mistakes_in, seconds, whole_number

_YES = "true t yes y 1 1.0 pass passed ok success succeeded correct resolved wahr vrai verdadero ✓"
_NO = "false f no n 0 0.0 fail failed failure incorrect unresolved falsch faux falso ✗"
ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def yes_or_no(value: object) -> bool | None:
    answer = ANSWERS.get(str(value).strip().casefold())
    if answer is None and not is_nothing(value):
        raise OtherKind("must be true or false")
    return answer


# Other people's files use these names for other things, such as a count of mistakes, or tokens in thousands.
AMBIGUOUS_FIELDS: dict[str, Callable[[object], object]] = {
    "mistakes": mistakes_in,
    "seconds": seconds,
    "tokens": whole_number,
    "cost": dollars,
    "amend": yes_or_no,
    "undated": yes_or_no,
    "firstTime": yes_or_no,
}
READERS = AMBIGUOUS_FIELDS | {"captured": yes_or_no, "held": yes_or_no}
