"""Which survey applies to a session, and whether a host's inventory is stale."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from inventory.capabilities import NOTHING, Coverage
from inventory.models import SURVEY_LIFETIME, Gap, GapQuerySet, Host, Survey
from inventory.schemas import StaleReason
from selfmodel_common.sql.compiled import CompiledQuery, Param

_NEWEST_FIRST = ("-first_at", "-id")
STALE_EXPLANATIONS: dict[StaleReason, str] = {
    "session": "this session has not surveyed it",
    "gap": "a gap was reported since the last survey",
    "age": "no survey in the last 24 hours",
}


@dataclass(frozen=True)
class HostState:
    """The survey that applies to one session on one host, and any reasons why that survey is stale."""

    host: Host
    survey: Survey | None
    stale_reasons: list[StaleReason]
    has_had_gaps: bool = True

    @property
    def snapshot_id(self) -> int | None:
        return self.survey.snapshot_id if self.survey else None

    @property
    def coverage(self) -> Coverage:
        return self.survey.coverage if self.survey else NOTHING

    @property
    def gaps(self) -> GapQuerySet:
        if not self.has_had_gaps:
            return Gap.objects.none()
        return self.host.gaps.standing(self.survey).with_installed_since(self.snapshot_id)

    @property
    def why_stale(self) -> str:
        return "; ".join(STALE_EXPLANATIONS[reason] for reason in self.stale_reasons)


def staleness(surveyed_at: datetime | None, last_gap_at: datetime | None) -> list[StaleReason]:
    reasons: list[StaleReason] = []
    if last_gap_at and surveyed_at and last_gap_at > surveyed_at:
        reasons.append("gap")
    if surveyed_at is None or surveyed_at < timezone.now() - SURVEY_LIFETIME:
        reasons.append("age")
    return reasons


_last_gap = CompiledQuery(
    lambda: Gap.objects.filter(host=Param("host_id")).order_by("-last_reported").values_list("last_reported")[:1]
)


def host_state(host: Host, session_id: str = "") -> HostState:
    own = last_survey(host, session_id=session_id) if session_id else None
    survey = own or last_survey(host)
    last_gap_at = next((at for (at,) in _last_gap(host_id=host.pk)), None)
    reasons = staleness(survey.last_at if survey else None, last_gap_at)
    if session_id and not own:
        reasons.insert(0, "session")
    return HostState(host, survey, reasons, last_gap_at is not None)


def last_survey(host: Host, **filters: str) -> Survey | None:
    return host.surveys.filter(**filters).order_by(*_NEWEST_FIRST).first()


def latest_of_each_session(host: Host) -> QuerySet[Survey]:
    latest = host.surveys.exclude(session_id="").values("session_id").annotate(last=Max("id")).values("last")
    return host.surveys.filter(pk__in=latest).order_by(*_NEWEST_FIRST)


def coverage_by_host(hosts: Iterable[Host]) -> dict[int, Coverage]:
    """Return the coverage of each host's latest survey, by host id."""
    latest = Survey.objects.filter(host=OuterRef("pk")).order_by(*_NEWEST_FIRST).values("pk")[:1]
    surveys = Host.objects.filter(pk__in=[host.pk for host in hosts]).values(survey=Subquery(latest))
    return {survey.host_id: survey.coverage for survey in Survey.objects.filter(pk__in=surveys)}


@CompiledQuery
def _snapshot_in_force() -> QuerySet[Host, Any]:
    earlier = Survey.objects.filter(host=Param("host_id"), first_at__lte=Param("at")).order_by(*_NEWEST_FIRST)
    own = earlier.filter(session_id=Param("session_id"))
    last_of = [Subquery(surveys.values("snapshot")[:1]) for surveys in (own, earlier)]
    return Host.objects.filter(pk=Param("host_id")).values_list(Coalesce(*last_of))


def snapshot_in_force(host_id: int, session_id: str, at: datetime) -> int | None:
    """Return the id of the snapshot that `host_state` would have given at that time."""
    snapshot_id: int | None = _snapshot_in_force(host_id=host_id, session_id=session_id or None, at=at)[0][0]
    return snapshot_id


class Freshness(NamedTuple):
    host: Host
    why_stale: str
    open_gaps: int

    @property
    def is_stale(self) -> bool:
        """Only a live host that has surveyed before can be stale, since nobody expects a survey from any other."""
        return bool(self.why_stale and self.host.surveyed_at and self.host.is_live)


def freshness_of(hosts: Iterable[Host]) -> list[Freshness]:
    """Return each host's freshness. Stale hosts come first, unless they are new or not live."""
    hosts = list(hosts)
    gaps = Gap.objects.filter(host__in=hosts)
    last_gap = dict(gaps.values_list("host").annotate(Max("last_reported")))
    open_gaps = dict(gaps.open().values_list("host").annotate(Count("id")))
    rows = [Freshness(host, _why_stale(host, last_gap.get(host.pk)), open_gaps.get(host.pk, 0)) for host in hosts]
    return sorted(rows, key=lambda row: (not row.is_stale or bool(row.host.new_since), row.host.list_order))


def _why_stale(host: Host, last_gap_at: datetime | None) -> str:
    if host.surveyed_at is None:
        return "never surveyed"
    return "; ".join(STALE_EXPLANATIONS[reason] for reason in staleness(host.surveyed_at, last_gap_at))
