"""Reading the latest samples, and grouping them into rivals by model, host, run, label value or agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.utils import timezone

from inventory.models import Agent
from reliability.comparing.lead import Attempt
from reliability.domains.late_failures import settling_times
from reliability.domains.samples import Samples, newest_first
from reliability.models import Domain, Sample, decode_labels
from reliability.scoring.usage import MEASURES, Measure
from selfmodel_common.errors import InvalidRequest, NotFound
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import fold

MOST_SAMPLES = 20_000
LABEL = "label."

_COLUMNS = {"model": "model", "host": "host__name", "run": "run__name", "agent": "agent__name"}
_SEARCHED_FOR_LABELS = 2000


class Count(NamedTuple):
    samples: int
    successes: int
    url: str = ""  # The page that lists exactly these samples, if there is such a page.

    @property
    def percent(self) -> int:
        return self.successes * 100 // self.samples


@dataclass
class Rival:
    name: str
    filters: dict[str, str]  # The filters that select this rival's samples on a domain's page.
    attempts: list[Attempt] = field(default_factory=list)
    domains: dict[str, Domain] = field(default_factory=dict)  # The keys are the values of `Attempt.domain`.
    unsettled: int = 0  # Its successes that may yet be amended.

    def measured(self, measure: Measure) -> int:
        return sum(getattr(each, measure) is not None for each in self.attempts)

    def count(self, domain: str | None = None) -> Count:
        results = [each.success for each in self.attempts if domain in (None, each.domain)]
        where = [each for name, each in self.domains.items() if domain in (None, name)]
        url = f"{where[0].get_absolute_url()}?{urlencode(self.filters)}#samples" if len(where) == 1 else ""
        return Count(len(results), sum(results), url)


class Reading(NamedTuple):
    rivals: list[Rival]  # The rival with the most samples is first. In a tie, the newest rival is.
    is_cut: bool  # Whether older samples were left unread.


def read_rivals(agents: QuerySet[Agent], by: str, domain: str) -> Reading:
    column, name_in = _reader_for(by)
    domains = Domain.objects.filter(agent__in=agents)
    domains = domains.filter(names__key=key_of(domain)) if domain else domains.active()
    by_id = {each.pk: each for each in domains.defer("recent")}
    if domain and not by_id:
        raise NotFound(f"No domain is named “{domain}”.", field="domain")
    # Read each agent's samples separately, so that a busy agent cannot crowd out a quiet agent.
    scope, ids = ("domain", sorted(by_id)) if domain else ("agent", sorted({each.agent_id for each in by_id.values()}))
    samples = Sample.objects.all() if domain else Sample.objects.exclude(domain__in=Domain.objects.archived())
    folded = cache(fold)
    rivals: dict[str, Rival] = {}
    is_cut, now = False, timezone.now()
    waits = settling_times({each.agent_id for each in by_id.values()}, now)
    settled_until = {pk: now - wait for pk, wait in waits.items() if wait}
    for each in ids:
        rows, since = _latest(samples.filter(**{scope: each}), column, MOST_SAMPLES // len(ids))
        is_cut |= since is not None
        for at, value, domain_id, task, session, success, *used in reversed(rows):
            if domain_id in by_id and (name := name_in(value)):
                if folded(name) not in rivals:
                    rivals[folded(name)] = Rival(name, _filters(by, name, since))
                rival = rivals[folded(name)]
                where = folded(domain or by_id[domain_id].name)
                rival.domains[where] = by_id[domain_id]
                rival.attempts.append(Attempt(where, folded(task), session, success, *used))
                rival.unsettled += success and domain_id in settled_until and at > settled_until[domain_id]
    return Reading(sorted(rivals.values(), key=lambda rival: len(rival.attempts))[::-1], is_cut)


def label_names(agent: Agent) -> list[str]:
    """Return the names of the labels on the agent's recent samples."""
    lines = newest_first(agent.samples.all()).values_list("label_lines", flat=True)[:_SEARCHED_FOR_LABELS]
    return sorted({name for each in set(lines) for name in decode_labels(each)})


def _reader_for(by: str) -> tuple[str, Callable[[str | None], str | None]]:
    """Return the column to read, and a function that finds a rival's name in the column's value."""
    if by in _COLUMNS:
        return _COLUMNS[by], lambda value: value
    if not (by.startswith(LABEL) and (wanted := fold(by.removeprefix(LABEL)))):
        raise InvalidRequest("Compare by model, host, run, agent or label.NAME.", field="by")

    @cache
    def value_in(lines: str | None) -> str | None:
        return next((value for name, value in decode_labels(lines or "").items() if fold(name) == wanted), None)

    return "label_lines", value_in


def _latest(samples: Samples, column: str, limit: int) -> tuple[Sequence[Any], datetime | None]:
    """Return the latest rows, newest first, and the oldest row's time if older rows were left unread."""
    columns = "occurred_at", column, "domain", "task", "session_id", "success", *MEASURES
    rows = list(newest_first(samples.filter(voided=False)).values_list(*columns)[: limit + 1])
    if len(rows) <= limit:
        return rows, None
    # A run's samples share one time. Cut between times, so that neither a run nor a link's count is split.
    whole = [row for row in rows if row[0] > rows[-1][0]] or rows[:limit]
    return whole, whole[-1][0]


def _filters(by: str, name: str, since: datetime | None) -> dict[str, str]:
    filters = {"state": "counted"} | ({"first": since.isoformat()} if since else {})
    if by.startswith(LABEL):
        return {"label": f"{by.removeprefix(LABEL)}={name}"} | filters
    return filters if by == "agent" else {by: name} | filters
