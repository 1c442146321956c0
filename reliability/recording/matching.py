"""Matching outcomes with the domains, hosts and samples that their agents already have."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, Q, When

from inventory.agents.erased import Value, has_erased_values, replacements_for
from inventory.hosts import hosts_by_key, see_host
from inventory.models import Host
from reliability.domains.lookup import domains_by_key, room_for_domains, too_many_domains
from reliability.models import SENT_FROM, SENT_TO, Domain, DomainName, Sample
from reliability.recording.entries import Entry, Report
from reliability.recording.erased import outcomes_as_erased
from reliability.schemas import Outcome
from selfmodel_common.errors import Conflict
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import fold
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_common.sql.statements import Statement, run_together
from selfmodel_common.sql.storing import insert_instances

VERDICT = "result or voiding"
TO_CHANGE_IT = " To change it, send amend: true."
_CLOCK_ERROR = timedelta(minutes=1)


class KnownSample(NamedTuple):
    id: int
    domain_id: int
    success: bool | None  # This is None once the sample has been amended.
    voided: bool | None  # This is also None once a reviewer has decided it.
    host_key: str | None
    model: str
    provisional: bool | None

    @classmethod
    def of(cls, outcome: Outcome, domain_id: int) -> "KnownSample":
        host_key = key_of(outcome.host) if outcome.host else None
        return cls(0, domain_id, outcome.success, outcome.voided, host_key, outcome.model, outcome.amend)

    def objection_to(self, sent: "KnownSample") -> str:
        """Return what differs, if the two differ too much to be one outcome that was sent twice or amended."""
        if self.domain_id != sent.domain_id:
            return "domain"
        if self.provisional or sent.provisional:  # An amendment may come from anywhere.
            return ""
        if self.host_key != sent.host_key or fold(self.model) != fold(sent.model):
            return "host or model"
        return "" if self.success in (None, sent.success) and self.voided in (None, sent.voided) else VERDICT


_AS_SENT = Q(amended_at=None, reviewed=None)
KNOWN_COLUMNS = (
    "id",
    SENT_TO,
    Case(When(amended_at=None, then="success")),
    Case(When(_AS_SENT & Q(replaced=Sample.Replaced.COUNTED), then=False), When(_AS_SENT, then="voided")),
    SENT_FROM,
    "model",
    "provisional",
)


def samples_by_external_id(agent_id: int, ids: set[str]) -> Statement[dict[str, KnownSample]]:
    return _known_samples.statement(
        lambda rows: {external_id: KnownSample(*row) for external_id, *row in rows}, agent_id=agent_id, ids=ids
    )


_known_samples = CompiledQuery(
    lambda: Sample.objects.filter(agent=Param("agent_id"), external_id__in=Param("ids")).values_list(
        "external_id", *KNOWN_COLUMNS
    )
)


class _Stored(NamedTuple):
    domains: Statement[dict[str, Domain]]
    hosts: Statement[dict[str, Host]]
    samples: Statement[dict[str, KnownSample]]
    has_erased: Statement[bool]


def entries_for(reports: Sequence[Report], now: datetime) -> list[Entry]:
    """Return an entry for each report, creating any new domains and hosts.

    A refusal carries the position of the report at fault.
    """
    by_agent: dict[int, dict[int, Outcome]] = defaultdict(dict)
    for position, (origin, outcome) in enumerate(reports):
        by_agent[origin.agent_id][position] = outcome
    stored = {agent_id: _look_up(agent_id, outcomes.values()) for agent_id, outcomes in by_agent.items()}
    run_together(*(statement for own in stored.values() for statement in own))
    for agent_id, outcomes in by_agent.items():
        if stored[agent_id].has_erased.result and (retries := _erased_retries(agent_id, outcomes, stored[agent_id])):
            outcomes |= retries
            reports = [Report(origin, retries.get(place, outcome)) for place, (origin, outcome) in enumerate(reports)]
            stored[agent_id] = _look_up(agent_id, outcomes.values())
    domains = {
        agent_id: _domains_named(agent_id, outcomes, stored[agent_id].domains.result)
        for agent_id, outcomes in by_agent.items()
    }
    nows = {domain.id: _now_in(domain, now) for own in domains.values() for domain in own.values()}
    entries = []
    for origin, outcome in reports:
        domain, given = domains[origin.agent_id][outcome.domain], outcome.occurred_at
        at = given if given and given <= now else nows[domain.id]
        entries.append(Entry(outcome, domain, at, outcome.voided, origin, revises=outcome.amend))
    for agent_id, positions in by_agent.items():
        own = {position: entries[position] for position in positions}
        _mark_duplicates(own, stored[agent_id].samples.result)
        attach_hosts(agent_id, [entry for entry in own.values() if not entry.duplicate], stored[agent_id].hosts.result)
    return entries


def _now_in(domain: Domain, now: datetime) -> datetime:
    """Return the time for an outcome that means "now", which must not fall before the outcomes that came earlier.

    A clock can step back, or run behind another server's. A sample that is far ahead is not followed, since one wrong
    clock would then misdate all that comes after.
    """
    latest = domain.last_sample_at
    return latest if latest and now < latest <= now + _CLOCK_ERROR else now


def _look_up(agent_id: int, outcomes: Collection[Outcome]) -> _Stored:
    return _Stored(
        domains_by_key(agent_id, set(map(key_of, {outcome.domain for outcome in outcomes}))),
        hosts_by_key(agent_id, set(map(key_of, {outcome.host for outcome in outcomes} - {""}))),
        samples_by_external_id(agent_id, {outcome.id for outcome in outcomes} - {""}),
        has_erased_values(agent_id),
    )


def _erased_retries(agent_id: int, outcomes: Mapping[int, Outcome], stored: _Stored) -> dict[int, Outcome]:
    """Return the outcomes whose samples no longer match them after an erasing, with the values that those now have."""
    new_ids = replacements_for(agent_id, [Value("id", outcome.id) for outcome in outcomes.values() if outcome.id])
    renamed = samples_by_external_id(agent_id, set(new_ids.values())).result
    retries = {}
    for position, outcome in outcomes.items():
        if known := stored.samples.result.get(outcome.id):
            domain = stored.domains.result.get(key_of(outcome.domain))
            if known.objection_to(KnownSample.of(outcome, domain.pk if domain else 0)):
                retries[position] = outcome
        elif new_ids.get(Value("id", outcome.id)) in renamed:
            retries[position] = outcome
    return dict(zip(retries, outcomes_as_erased(agent_id, list(retries.values())), strict=True))


def _domains_named(agent_id: int, outcomes: Mapping[int, Outcome], domains: dict[str, Domain]) -> dict[str, Domain]:
    """Return the domain for each spelling of a name, creating any that is not among the stored `domains`."""
    keys = {name: key_of(name) for name in dict.fromkeys([outcome.domain for outcome in outcomes.values()])}
    new: dict[str, Domain] = {}
    for name, key in keys.items():
        if key not in domains:
            domains[key] = new[key] = Domain(agent_id=agent_id, name=name)
    if new:
        room = room_for_domains(agent_id)
        if len(new) > room:
            refused = list(new.values())[room].name
            raise too_many_domains(refused, min(place for place, each in outcomes.items() if each.domain == refused))
        insert_instances(list(new.values()))
        insert_instances([DomainName(agent_id=agent_id, key=key, domain=domain) for key, domain in new.items()])
    return {name: domains[key] for name, key in keys.items()}


def _mark_duplicates(entries: Mapping[int, Entry], known: dict[str, KnownSample]) -> None:
    ids = Counter(filter(None, [entry.outcome.id for entry in entries.values()]))
    doubtful = known.keys() | {each for each, times in ids.items() if times > 1}
    for position, entry in entries.items() if doubtful else ():
        outcome = entry.outcome
        if outcome.id not in doubtful:
            continue
        sent = KnownSample.of(outcome, entry.domain.pk)
        earlier = known.setdefault(outcome.id, sent)
        if earlier is sent:
            continue
        if objection := earlier.objection_to(sent):
            advice = TO_CHANGE_IT if objection == VERDICT else ""
            raise Conflict(id_conflict(outcome.id, objection) + advice, field="id", position=position)
        entry.duplicate, entry.sample_id = True, earlier.id
        entry.revises |= bool(earlier.provisional)


def id_conflict(external_id: str, objection: str) -> str:
    return f"The id “{external_id}” was already used with another {objection}."


def attach_hosts(agent_id: int, entries: Iterable[Entry], known: Mapping[str, Host]) -> None:
    by_key: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if name := entry.outcome.host:
            by_key[key_of(name)].append(entry)
    for key, on_host in by_key.items():
        times = [entry.at for entry in on_host]
        name = on_host[0].outcome.host
        host = see_host(agent_id=agent_id, name=name, at=max(times), since=min(times), known=known.get(key))
        for entry in on_host:
            entry.host = host
