"""The steps of a deletion. Samples go first, with their totals kept right; `purge` takes the rest."""

from django.db.models import Exists, OuterRef

from inventory.capabilities import capability_key
from inventory.models import Agent, Gap, Host
from reliability.corrections.purging import purge
from reliability.corrections.totals import recount
from reliability.domains.samples import newest_first
from reliability.models import Correction, Domain, DomainQuerySet, Run, Sample


def delete_some_of_domains(job: Correction, size: int) -> bool:
    return _delete_domains(job, job.domains.all(), size)


def delete_some_of_agent(job: Correction, size: int) -> bool:
    # Not only the domains that it holds: a write that was under way may have made another.
    domains = Domain.objects.filter(agent=job.agent_id)
    return _delete_domains(job, domains, size) and purge(Agent.objects.filter(pk=job.agent_id), size) > 0


def delete_some_of_host(job: Correction, size: int) -> bool:
    host = Host.objects.filter(pk=job.subject_id or 0)
    if ids := list(Sample.objects.filter(host=job.subject_id).values_list("id", flat=True)[:size]):
        freed = {"host": None, "snapshot": None, "former_host_key": host.get().former_key}
        job.progress += Sample.objects.filter(pk__in=ids).update(**freed)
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
    """With the runs and gaps that only they made. The newest cost the least."""
    if not (rows := list(newest_first(domain.samples.all()).values_list("id", "run", "host", "missing")[:count])):
        return 0
    ids, runs, hosts, needs = map(set, zip(*rows, strict=True))
    samples = Sample.objects.filter(pk__in=ids)
    recount(domain, samples, voided=True)
    samples.delete()
    Run.objects.filter(~Exists(Sample.objects.filter(run=OuterRef("pk"))), pk__in=runs - {None}).delete()
    unreported = Gap.objects.filter(host__in=hosts - {None}, key__in=set(map(capability_key, needs - {""})), count=0)
    while not purge(unreported, count):
        pass
    return len(rows)
