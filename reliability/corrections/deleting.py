"""Deleting domains, a host or an agent. The first transaction hides what is being deleted, and frees its name."""

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from inventory.capabilities import capability_key
from inventory.models import AdminAction, Agent, Gap, Host
from reliability.alerts.notifications import close_and_tell
from reliability.corrections.purging import purge
from reliability.corrections.steps import begin, hold
from reliability.domains.changes import Signature, quoted
from reliability.domains.samples import newest_first
from reliability.models import Alert, Correction, Domain, DomainName, DomainQuerySet, Import, Run, Sample
from reliability.recording.totals import delete_samples
from selfmodel_common.errors import NotFound
from selfmodel_common.names import key_of, new_id
from selfmodel_common.shared.text import clean, counted
from selfmodel_common.sql.statements import id_list

Kind = Correction.Kind


def start_deleting_domains(*, agent: Agent, domains: DomainQuerySet, signature: Signature) -> Correction:
    domains = domains.filter(agent=agent)
    total = Sample.objects.filter(domain__in=domains).count()

    def prepare() -> Correction:
        if not (names := list(domains.values_list("name", flat=True))):
            raise _already_gone()
        which = f"the domain {quoted(names[0])}" if len(names) == 1 else counted(len(names), "domain")
        what = f"{which} of {quoted(agent.name)}"
        job = hold(domains, Kind.DELETE_DOMAINS, f"Deleting {what}", agent_id=agent.pk, total=total)
        _withdraw_domains(job, "The domain was deleted.")
        _log(f"Deleted {what}, with {counted(total, 'sample')}", signature)
        return job

    return begin(agent.pk, prepare, delete_some_of_domains)


def start_deleting_host(*, host: Host, signature: Signature) -> Correction:
    """Start deleting the host. The host's samples are kept, with no host."""
    total, what = host.samples.count(), f"the host {quoted(host.name)} of {quoted(host.agent.name)}"

    def prepare() -> Correction:
        row = Host.objects.filter(pk=host.pk)
        if not row.filter(former_key=None).update(former_key=F("key"), key=_unused_key()):
            raise _already_gone()
        _withdraw_hosts(row)
        _log(f"Deleted {what}", signature)
        domains = _domains_of(host.agent_id)  # The findings of any of the agent's domains may rest on the host.
        about = {"agent_id": host.agent_id, "subject_id": host.pk, "total": total}
        return hold(domains, Kind.DELETE_HOST, f"Deleting {what}", **about)

    return begin(host.agent_id, prepare, delete_some_of_host)


def start_deleting_agent(*, agent: Agent, signature: Signature) -> Correction:
    total, what = agent.samples.count(), f"the agent {quoted(agent.name)}"

    def prepare() -> Correction:
        earlier = Correction.objects.deleting_agents().filter(agent_id=agent.pk)
        if earlier.exists() or not Agent.objects.filter(pk=agent.pk).update(key=_unused_key()):
            raise _already_gone()
        about = {"agent_id": agent.pk, "subject_id": agent.pk, "total": total}
        job = hold(_domains_of(agent.pk), Kind.DELETE_AGENT, f"Deleting {what}", **about)
        agent.former_names.all().delete()
        agent.keys.all().delete()
        agent.imports.update(state=Import.State.FAILED, problem="Its agent was deleted.", worker="", leased_until=None)
        _withdraw_domains(job, "The agent was deleted.")
        agent.channels.filter(deliveries=None).delete()
        agent.channels.update(agent=None, is_leaving=True, digest_due_at=None)  # These are still owed their ends.
        _withdraw_hosts(agent.hosts.all())
        _log(f"Deleted {what}, with {counted(total, 'sample')}", signature)
        return job

    return begin(agent.pk, prepare, delete_some_of_agent)


def _domains_of(agent_id: int) -> DomainQuerySet:
    """Return the agent's domains, except any that a failed correction half removed, which would count as busy."""
    return Domain.objects.filter(agent=agent_id).exclude(correction__failed=True)


def _withdraw_domains(job: Correction, ending: str) -> None:
    names = DomainName.objects.filter(domain__correction=job)
    for importing in Import.objects.filter(agent=job.agent_id, state__in=Import.BUSY, confirmed=True):
        importing.deleted_names += names.values_list("key", flat=True)  # Its other rows must not bring them back.
        importing.save(update_fields=["deleted_names"])
    names.delete()
    job.domains.update(archived_at=timezone.now())
    close_and_tell(Alert.objects.filter(domain__in=job.domains.all()), ending)


def _withdraw_hosts(hosts: QuerySet[Host]) -> None:
    hosts.update(archived_at=timezone.now(), snapshot=None, surveyed_at=None)


def _unused_key() -> str:
    return key_of(new_id())


def _already_gone() -> NotFound:
    return NotFound("Someone has just deleted this.")


def _log(action: str, signature: Signature) -> None:
    AdminAction.objects.create(by=signature.by, action=action, why=clean(signature.why))


def delete_some_of_domains(job: Correction, size: int) -> bool:
    return _delete_domains(job, job.domains.all(), size)


def delete_some_of_agent(job: Correction, size: int) -> bool:
    # Take all the agent's domains, because a write that was under way may have made one that the job does not hold.
    domains = Domain.objects.filter(agent=job.agent_id)
    return _delete_domains(job, domains, size) and purge(Agent.objects.filter(pk=job.agent_id), size) > 0


def delete_some_of_host(job: Correction, size: int) -> bool:
    host = Host.objects.filter(pk=job.subject_id or 0)
    if ids := list(Sample.objects.filter(host=job.subject_id).values_list("id", flat=True)[:size]):
        freed = {"host": None, "snapshot": None, "former_host_key": host.get().former_key}
        job.progress += Sample.objects.filter(pk__in=id_list(ids)).update(**freed)
    return len(ids) < size and purge(host, size) > 0


def _delete_domains(job: Correction, domains: DomainQuerySet, size: int) -> bool:
    room, emptied = size, []
    for domain in domains.order_by("id")[:size]:
        if not (room := room - _delete_samples(domain, room)):
            break
        emptied.append(domain.pk)
    job.progress += size - room
    purge(Domain.objects.filter(pk__in=emptied), size)
    return not domains.exists()


def _delete_samples(domain: Domain, count: int) -> int:
    """Delete up to `count` samples, with the runs and gaps that only they made. Return how many were deleted.

    The newest samples go first, because they need the least rescoring.
    """
    if not (rows := list(newest_first(domain.samples.all()).values_list("id", "run", "host", "missing")[:count])):
        return 0
    ids, runs, hosts, needs = map(set, zip(*rows, strict=True))
    delete_samples(ids)
    Run.objects.filter(~Exists(Sample.objects.filter(run=OuterRef("pk"))), pk__in=runs - {None}).delete()
    unreported = Gap.objects.filter(host__in=hosts - {None}, key__in=set(map(capability_key, needs - {""})), count=0)
    while not purge(unreported, count):
        pass
    return len(rows)
