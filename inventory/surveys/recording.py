"""Recording a survey."""

from datetime import datetime
from itertools import chain
from operator import attrgetter

from django.utils import timezone

from inventory.agents.locking import writing
from inventory.agents.quota import charge, size_of
from inventory.capabilities import NOTHING, SECTIONS, Capability, Coverage, Inventory, compare
from inventory.gaps.reporting import close_renewed
from inventory.hosts import see_host
from inventory.models import STILL_LISTED, Host, Item, Snapshot, Survey, inventory_of
from inventory.schemas import SurveyReceipt, SurveyReport
from inventory.surveys.in_force import last_survey
from selfmodel_common.names import key_of

MAX_SHARED_NAMES = 500


def record_survey(*, agent_id: int, report: SurveyReport, at: datetime | None = None) -> SurveyReceipt:
    """Store the survey, with a new snapshot if anything changed. The demo backdates with `at`, oldest survey first."""
    sent = {section: kind for section, kind in SECTIONS.items() if getattr(report, section) is not None}
    found = _found_by(report, sent)
    with writing(agent_id):
        now = at or timezone.now()
        host = see_host(agent_id=agent_id, name=report.host, at=now)
        now = max(now, host.surveyed_at or now)  # The server that stored the last survey may have a fast clock.
        base = _survey_to_build_on(host, report)
        covered = base.coverage if base else NOTHING
        survey = _new_survey(host, report, covered, now)
        before = inventory_of(base.snapshot_id if base else None)
        after = {key: each for key, each in before.items() if each.kind not in sent.values()} | found
        listed = compare(before, after)
        difference = listed.within(_without_first_lists(covered, before), survey.coverage)
        size = 0
        if base and not listed:
            survey.snapshot_id = base.snapshot_id
        else:
            survey.snapshot = Snapshot.objects.create(
                host=host,
                parent_id=base.snapshot_id if base else None,
                taken_at=now,
                session_id=report.session_id,
                change=difference.labels(),
            )
            in_line = covered if base and _in_one_line(base, survey) else None
            size = size_of(*chain(*survey.snapshot.change.values()), rows=2)
            size += _store_items(survey.snapshot, before, after, in_line)
            close_renewed(survey.snapshot)
        _put_in_force(survey)
    if survey.pk:
        size += size_of(survey.session_id, survey.workspace, *(survey.looked_for or ()))
    charge(agent_id, size)
    return SurveyReceipt(
        snapshot_id=survey.snapshot_id,
        unchanged_sections=[section for section, kind in SECTIONS.items() if kind not in listed.kinds()],
        look_for=None if report.looked_for is None else _listed_only_elsewhere(survey),
        **difference.labels(),
    )


def _found_by(report: SurveyReport, sent: dict[str, str]) -> dict[str, Capability]:
    found: dict[str, Capability] = {}
    for section, kind in sent.items():
        for item in getattr(report, section):
            capability = Capability(kind, **dict(item))
            found.setdefault(key_of(capability.label), capability)
    return found


def _survey_to_build_on(host: Host, report: SurveyReport) -> Survey | None:
    own = last_survey(host, session_id=report.session_id) if report.session_id else None
    return own or (last_survey(host, workspace=report.workspace) if report.workspace else None) or last_survey(host)


def _in_one_line(earlier: Survey, later: Survey) -> bool:
    """Whether two surveys form one line: they share a workspace or, if either has no workspace, a session.

    Surveys of different lines may differ only because they ran in another project, container or PATH.
    """
    if earlier.workspace and later.workspace:
        return earlier.workspace == later.workspace
    return earlier.session_id == later.session_id


def _new_survey(host: Host, report: SurveyReport, covered: Coverage, now: datetime) -> Survey:
    """Build the unsaved survey. A section that the report leaves out keeps its earlier coverage."""
    inherited = [section for section in covered.partial if getattr(report, section) is None]
    looked_for = covered.looked_for
    if report.binaries is not None:
        names = [item.name for item in report.binaries]
        looked_for = None if report.looked_for is None else {*report.looked_for, *names}
    return Survey(
        host=host,
        session_id=report.session_id,
        workspace=report.workspace,
        partial=[section for section in SECTIONS if section in (*report.partial, *inherited)],
        looked_for=None if looked_for is None else sorted(looked_for),
        first_at=now,
        last_at=now,
    )


def _without_first_lists(covered: Coverage, before: Inventory) -> Coverage:
    """Treat a section that had no items as covered, so that its first list is all added, as a first survey is."""
    kinds = {each.kind for each in before.values()}
    return Coverage([section for section in covered.partial if SECTIONS[section] in kinds], covered.looked_for)


def _store_items(snapshot: Snapshot, before: Inventory, after: Inventory, covered: Coverage | None) -> int:
    """Store the items that are renewed, or differ from those of the host's last snapshot, which may not be the parent.

    `covered` is the previous survey's coverage if it is in the same line, else None. Return the items' size.
    """
    host, items = snapshot.host, []
    listed = host.items.filter(last=STILL_LISTED)
    ending = {key: Capability(*fields) for key, *fields in listed.values_list("key", *Capability._fields)}
    for key, each in after.items():
        renewed = each.renews(before.get(key))
        if ending.get(key) == each and not renewed:
            del ending[key]
        else:
            looked_before = covered is not None and (key in before or covered.covers(each.label))
            news = {"renewed": renewed, "first_look": renewed and not looked_before}
            items.append(Item(host=host, snapshot=snapshot, key=key, **news, **each._asdict()))
    listed.filter(key__in=ending).update(last=snapshot.pk - 1)
    Item.objects.bulk_create(items, batch_size=1000)
    return sum(size_of(*map(str, after[item.key])) for item in items)


def _put_in_force(survey: Survey) -> None:
    what_it_says = attrgetter("session_id", "workspace", "snapshot_id", "partial", "looked_for")
    last = last_survey(survey.host)
    if last and what_it_says(last) == what_it_says(survey):
        Survey.objects.filter(pk=last.pk).update(last_at=survey.last_at)
    else:
        survey.save()
    Host.objects.filter(pk=survey.host_id).update(snapshot=survey.snapshot_id, surveyed_at=survey.last_at)


def _listed_only_elsewhere(survey: Survey) -> list[str]:
    hosts = Host.objects.current().filter(agent=survey.host.agent_id)
    listed = Item.objects.of(hosts.values("snapshot")).filter(kind="binary")
    coverage = Coverage(looked_for=survey.looked_for)
    names = sorted(listed.values_list("name", flat=True).distinct())
    return [name for name in names if not coverage.covers(f"binary:{name}")][:MAX_SHARED_NAMES]
