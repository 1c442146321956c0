"""The cells of the table of samples. Values that rows share are computed once, which halves the table's cost."""

from collections.abc import Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from django import template
from django.urls import reverse

from reliability.domains.samples import history_of, with_histories
from reliability.models import Sample
from reliability.scoring.usage import usage_text
from reliability.templatetags.scores import decimals
from selfmodel_common.shared.text import shorten
from selfmodel_common.times import when

register = template.Library()

_LONGEST_LESSON = 160
_OPTIONAL_COLUMNS = ("occurred", "task", "host", "model", "reporter")


class Table(NamedTuple):
    rows: list[dict[str, object]]
    varied: set[str]  # The columns that are worth showing.
    common: dict[str, object]  # The values that all rows share, which are said once above them.


@register.filter
def as_table(samples: Iterable[Sample]) -> Table:
    rows = list(_rows(with_histories(samples)))
    values = {name: {row[name] for row in rows} for name in _OPTIONAL_COLUMNS}
    common = {name: rows[0][name] for name, found in values.items() if len(found) == 1 and len(rows) > 1}
    varied = {name for name, found in values.items() if any(found) and name not in common}
    return Table(rows, varied, {name: value for name, value in common.items() if value})


def _rows(samples: Iterable[Sample]) -> Iterator[dict[str, object]]:
    time_of = cache(when)
    address_of = cache(lambda route, pk: pk and reverse(route, args=[pk]))
    for sample in samples:
        lesson = sample.lesson_text
        mistakes = sorted(sample.mistakes.all(), key=attrgetter("pk")) if sample.first_time is False else []
        yield {
            **vars(sample),  # A template looks up a key much faster than an attribute.
            "sample": sample,
            "occurred": time_of(sample.occurred_at),
            "arrived": time_of(sample.received_at.replace(microsecond=0)),
            "score": decimals(sample.score_after),
            "lesson": shorten(lesson, _LONGEST_LESSON),
            "whole_lesson": lesson if len(lesson) > _LONGEST_LESSON else "",
            "mistakes": [(each, address_of("mistake", each.lesson_id)) for each in mistakes],
            "mistake_names": shorten(", ".join(dict.fromkeys(each.rule or each.text for each in mistakes)), 100),
            "other_text": sample.other_text,
            "history": history_of(sample),
            "used": usage_text(sample),
            "link": sample.link,
            "host": sample.host and sample.host.name,
            "host_url": address_of("host", sample.host_id),
            "domain_url": address_of("domain", sample.domain_id),
            "import_url": address_of("import-detail", sample.imported_in_id),
        }
