"""Counting what a deletion would remove, for the person who has to confirm it."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from inventory.models import Agent, Gap, GapReport, Host, Snapshot
from reliability.models import Alert, Domain, DomainQuerySet, Lesson, LogEntry, Mistake, Review, Sample, Trial

Losses = list[tuple[str, int]]


def losses_of_domains(domains: DomainQuerySet) -> Losses:
    reported = Sample.objects.filter(domain__in=domains, voided=False).exclude(missing="").exclude(host=None)
    return _counts(_of_domains(domains) | {"Gap reports that those samples made": reported})


def losses_of_host(host: Host) -> Losses:
    return _counts(_of_hosts(Host.objects.filter(pk=host.pk)))


def losses_of_agent(agent: Agent) -> Losses:
    own = {
        "Trials": agent.trials.all(),
        "Runs": agent.runs.all(),
        "Imports": agent.imports.all(),
        "Telemetry results": agent.traced_results.all(),
        "Evaluation rules": agent.evaluation_rules.all(),
        "Reviews of this agent alone": Review.objects.filter(agent=agent),
        "Channels that hear of it alone": agent.channels.all(),
        "Keys": agent.keys.all(),
    }
    hosts = {"Hosts": agent.hosts.all(), **_of_hosts(agent.hosts.all())}
    return _counts({**_of_domains(Domain.objects.filter(agent=agent)), **hosts, **own})


def _of_domains(domains: DomainQuerySet) -> dict[str, QuerySet[Any]]:
    return {
        "Domains": domains,
        "Samples, voided ones too": Sample.objects.filter(domain__in=domains),
        "Mistakes that those samples report": Mistake.objects.filter(lesson__domain__in=domains),
        "Lessons": Lesson.objects.filter(domain__in=domains),
        "Trials": Trial.objects.filter(domain__in=domains),
        "Alerts": Alert.objects.filter(domain__in=domains),
        "Corrections and notes": LogEntry.objects.filter(domain__in=domains),
    }


def _of_hosts(hosts: QuerySet[Host]) -> dict[str, QuerySet[Any]]:
    return {
        "Snapshots, with their surveys": Snapshot.objects.filter(host__in=hosts),
        "Gaps": Gap.objects.filter(host__in=hosts),
        "Gap reports": GapReport.objects.filter(gap__host__in=hosts),
    }


def _counts(kinds: Mapping[str, QuerySet[Any]]) -> Losses:
    return [(name, count) for name, rows in kinds.items() if (count := rows.count())]
