"""Recording a survey, and saying which one answers for a session."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from inventory.capabilities import SECTIONS, Capability, Difference, Inventory, compare
from inventory.gaps import close_renewed
from inventory.hosts import see_host
from inventory.locking import writing
from inventory.models import SURVEY_LIFETIME, Host, Item, Snapshot, Survey, inventory_of
from inventory.schemas import StaleReason, SurveyReceipt, SurveyReport
from inventory.text import key_of

STALE_EXPLANATIONS: dict[StaleReason, str] = {
    "session": "this session has not surveyed it",
    "gap": "a gap was reported since the last survey",
    "age": "no survey in the last 24 hours",
}


@dataclass(frozen=True)
class Standing:
    """The survey that answers for one asker on one host, and how far to trust it."""

    host: Host
    survey: Survey | None
    stale_reasons: list[StaleReason]

    @property
    def snapshot_id(self) -> int | None:
        return self.survey.snapshot_id if self.survey else None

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


def standing_of(host: Host, session_id: str = "") -> Standing:
    own = _last_survey(host, session_id=session_id) if session_id else None
    survey = own or _last_survey(host)
    reasons = staleness(survey.last_at if survey else None, host.gaps.aggregate(at=Max("last_reported"))["at"])
    if session_id and not own:
        reasons.insert(0, "session")
    return Standing(host, survey, reasons)


def _last_survey(host: Host, **filters: str) -> Survey | None:
    return host.surveys.filter(**filters).order_by("first_at", "id").last()


def record_survey(*, agent_id: int, report: SurveyReport, at: datetime | None = None) -> SurveyReceipt:
    """`at` lets the demo write a past. Surveys must come in order."""
    sent = {section: kind for section, kind in SECTIONS.items() if getattr(report, section) is not None}
    found = _found_by(report, sent)
    with writing(agent_id):
        now = at or timezone.now()
        host = see_host(agent_id=agent_id, name=report.host, at=now)
        now = max(now, host.surveyed_at or now)  # The last survey's server may have a clock that runs ahead.
        snapshot_id = standing_of(host, report.session_id).snapshot_id
        before = inventory_of(snapshot_id)
        after = {key: each for key, each in before.items() if each.kind not in sent.values()} | found
        difference = compare(before, after)
        if difference or snapshot_id is None:
            snapshot = Snapshot(host=host, parent_id=snapshot_id, taken_at=now, session_id=report.session_id)
            snapshot_id = _store(snapshot, before, after, difference)
        _put_in_force(host, report.session_id, snapshot_id, now)
    touched = difference.kinds()
    unchanged = [section for section, kind in SECTIONS.items() if kind not in touched]
    return SurveyReceipt(snapshot_id=snapshot_id, unchanged_sections=unchanged, **difference.labels())


def _found_by(report: SurveyReport, sent: dict[str, str]) -> dict[str, Capability]:
    found: dict[str, Capability] = {}
    for section, kind in sent.items():
        for item in getattr(report, section):
            capability = Capability(kind, **dict(item))
            found.setdefault(key_of(capability.label), capability)
    return found


def _store(snapshot: Snapshot, before: Inventory, after: Inventory, difference: Difference) -> int:
    snapshot.change = difference.labels()
    snapshot.save()
    Item.objects.bulk_create(
        (
            Item(snapshot=snapshot, key=key, renewed=each.renews(before.get(key)), **each._asdict())
            for key, each in after.items()
        ),
        batch_size=1000,
    )
    close_renewed(snapshot)
    return snapshot.pk


def _put_in_force(host: Host, session_id: str, snapshot_id: int, now: datetime) -> None:
    survey = _last_survey(host)
    if survey is None or (survey.session_id, survey.snapshot_id) != (session_id, snapshot_id):
        survey = Survey(host=host, session_id=session_id, snapshot_id=snapshot_id, first_at=now)
    survey.last_at = now
    survey.save()
    Host.objects.filter(pk=host.pk).update(snapshot=snapshot_id, surveyed_at=now)
