"""A quick order of hosts, for an agent that must send work to one of them now."""

from collections import defaultdict
from statistics import fmean

from reliability.models import Domain, Sample
from reliability.samples import newest_first

_SAMPLES = 1000
_DOUBT = 10  # Each host starts with this many average samples, so that one lucky try does not put it first.


def host_merits(agent_id: int, domain: Domain | None) -> dict[int, float]:
    """By host id: how far its latest samples are above the rates of their domains."""
    samples = Sample.objects.filter(domain=domain) if domain else Sample.objects.filter(agent=agent_id)
    rows = newest_first(samples.filter(voided=False)).values_list("host", "domain", "success")[:_SAMPLES]
    results: dict[int, list[bool]] = defaultdict(list)
    for _, domain_id, success in rows:
        results[domain_id].append(success)
    rates = {domain_id: fmean(each) for domain_id, each in results.items()}
    gains: dict[int, list[float]] = defaultdict(list)
    for host_id, domain_id, success in rows:
        if host_id:
            gains[host_id].append(success - rates[domain_id])
    return {host_id: round(sum(each) / (len(each) + _DOUBT), 9) for host_id, each in gains.items()}
