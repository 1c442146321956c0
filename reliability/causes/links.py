"""The addresses of the evidence behind a finding."""

from datetime import datetime
from urllib.parse import urlencode

from django.urls import reverse

from inventory.models import Snapshot
from reliability.diagnosis import Finding
from reliability.models import Domain


def samples_behind(domain: Domain, finding: Finding, until: datetime | None = None) -> str:
    """The address of exactly the samples that a finding counts. `until` is when the last that it saw occurred."""
    first, last = (moment.isoformat() if moment else "" for moment in (finding.since, finding.until or until))
    query = {name: getattr(finding, name) for name in ("host", "model", "label", "has", "lacks", "missing")}
    query |= {"first": first, "last": last, "state": "counted", "dated": "1" if finding.dated_only else ""}
    return f"{domain.get_absolute_url()}?{urlencode({name: value for name, value in query.items() if value})}#samples"


def difference_behind(finding: Finding) -> str:
    if finding.change is None:
        return ""
    snapshot = Snapshot.objects.only("host").get(pk=finding.change.snapshot_id)
    return f"{reverse('difference', args=[snapshot.host_id])}?to={snapshot.pk}"
