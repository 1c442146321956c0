"""Recording a survey."""

from datetime import datetime

from django.utils import timezone

from inventory.agents import writing
from inventory.capabilities import SECTIONS, Capability, Difference, Inventory, compare
from inventory.gaps import close_renewed
from inventory.hosts import see_host
from inventory.models import Host, Item, Snapshot, Survey, inventory_of
from inventory.schemas import SurveyReceipt, SurveyReport
from inventory.surveys.in_force import host_state, last_survey
from selfmodel_common.text import key_of


def record_survey(*, agent_id: int, report: SurveyReport, at: datetime | None = None) -> SurveyReceipt:
    """`at` lets the demo write a past. Surveys must come in order."""
    sent = {section: kind for section, kind in SECTIONS.items() if getattr(report, section) is not None}
    found = _found_by(report, sent)
    with writing(agent_id):
        now = at or timezone.now()
        host = see_host(agent_id=agent_id, name=report.host, at=now)
        now = max(now, host.surveyed_at or now)  # The last survey's server may have a clock that runs ahead.
        snapshot_id = host_state(host, report.session_id).snapshot_id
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
    survey = last_survey(host)
    if survey is None or (survey.session_id, survey.snapshot_id) != (session_id, snapshot_id):
        survey = Survey(host=host, session_id=session_id, snapshot_id=snapshot_id, first_at=now)
    survey.last_at = now
    survey.save()
    Host.objects.filter(pk=host.pk).update(snapshot=snapshot_id, surveyed_at=now)
