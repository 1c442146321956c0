"""Helpers for `Q`: searching for a text, and testing an instance so that a queryset and a property share one rule."""

import operator
import re
from functools import reduce
from typing import Any

from django.db.models import F, Model, Q

_COMPARISONS = {"": operator.eq, "lt": operator.lt, "gt": operator.gt}


def holds(condition: Q, instance: Model) -> bool:
    """Whether `filter(condition)` would keep the instance. Supports `=`, `lt`, `gt` and lookups across foreign keys."""
    children: list[Any] = condition.children
    results = (holds(each, instance) if isinstance(each, Q) else _compare(instance, *each) for each in children)
    return {Q.AND: all, Q.OR: any}[condition.connector](results) != condition.negated


def _compare(instance: Model, lookup: str, operand: Any) -> bool:
    path = lookup.split("__")
    comparison = path.pop() if path[-1] in _COMPARISONS else ""
    value: Any = reduce(getattr, path, instance)
    if operand is None:
        return value is None
    other = getattr(instance, operand.name) if isinstance(operand, F) else operand  # type: ignore[attr-defined]
    return value is not None and other is not None and bool(_COMPARISONS[comparison](value, other))


def matching(text: str, *fields: str, whole: bool = False) -> Q:
    """Return a Q for rows where any of the fields contains the text, ignoring case alike on both databases."""
    if text.isascii():
        lookup, value = "iexact" if whole else "icontains", text
    else:  # SQLite folds only ASCII, and PostgreSQL folds by its locale, so spell the cases out.
        pattern = "".join(f"(?:{'|'.join(map(re.escape, {c, c.lower(), c.upper()}))})" for c in text)
        lookup, value = "regex", f"^{pattern}$" if whole else pattern
    return Q(*((f"{field}__{lookup}", value) for field in fields), _connector=Q.OR)
