"""The first transaction of a deletion, after which no agent hears of the thing and its name is free for a new one."""

from django.db.models import F, QuerySet
from django.utils import timezone

from inventory.models import AdminAction, Agent, Host
from reliability.alerts.notifications import close_and_tell
from reliability.corrections.jobs import begin
from reliability.domains.changes import Signature, hold, quoted
from reliability.models import Alert, Correction, Domain, DomainName, DomainQuerySet, Import, Sample
from selfmodel_common.errors import NotFound
from selfmodel_common.ids import new_id
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import clean, counted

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

    return begin(agent.pk, prepare)


def start_deleting_host(*, host: Host, signature: Signature) -> Correction:
    """Its samples stay, with no host."""
    total, what = host.samples.count(), f"the host {quoted(host.name)} of {quoted(host.agent.name)}"

    def prepare() -> Correction:
        row = Host.objects.filter(pk=host.pk)
        if not row.filter(former_key=None).update(former_key=F("key"), key=_key_of_no_name()):
            raise _already_gone()
        _withdraw_hosts(row)
        _log(f"Deleted {what}", signature)
        domains = Domain.objects.filter(agent=host.agent_id)  # The findings of any of them may rest on it.
        about = {"agent_id": host.agent_id, "subject_id": host.pk, "total": total}
        return hold(domains, Kind.DELETE_HOST, f"Deleting {what}", **about)

    return begin(host.agent_id, prepare)


def start_deleting_agent(*, agent: Agent, signature: Signature) -> Correction:
    total, what = agent.samples.count(), f"the agent {quoted(agent.name)}"

    def prepare() -> Correction:
        earlier = Correction.objects.deleting_agents().filter(agent_id=agent.pk)
        if earlier.exists() or not Agent.objects.filter(pk=agent.pk).update(key=_key_of_no_name()):
            raise _already_gone()
        about = {"agent_id": agent.pk, "subject_id": agent.pk, "total": total}
        job = hold(Domain.objects.filter(agent=agent), Kind.DELETE_AGENT, f"Deleting {what}", **about)
        agent.former_names.all().delete()
        agent.keys.all().delete()
        agent.channels.all().delete()
        agent.imports.update(state=Import.State.FAILED, problem="Its agent was deleted.", worker="", leased_until=None)
        _withdraw_domains(job, "The agent was deleted.")
        _withdraw_hosts(agent.hosts.all())
        _log(f"Deleted {what}, with {counted(total, 'sample')}", signature)
        return job

    return begin(agent.pk, prepare)


def _withdraw_domains(job: Correction, ending: str) -> None:
    DomainName.objects.filter(domain__correction=job).delete()
    job.domains.update(archived_at=timezone.now())
    close_and_tell(Alert.objects.filter(domain__in=job.domains.all()), ending)


def _withdraw_hosts(hosts: QuerySet[Host]) -> None:
    hosts.update(archived_at=timezone.now(), snapshot=None, surveyed_at=None)


def _key_of_no_name() -> str:
    return key_of(new_id())


def _already_gone() -> NotFound:
    return NotFound("Someone has just deleted this.")


def _log(action: str, signature: Signature) -> None:
    AdminAction.objects.create(by=signature.by, action=action, why=clean(signature.why))
