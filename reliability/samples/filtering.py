"""The filters that the pages, the exports and the API share."""

from inventory.capabilities import capability_key
from inventory.surveys import snapshots_having, snapshots_lacking
from reliability.models import Run
from reliability.samples.ordering import Samples
from selfmodel_common.text import key_of, matching


def narrowed(samples: Samples, *, task: str = "", run: str = "", label: str = "") -> Samples:
    """`label` is NAME=VALUE, or a name alone for any value."""
    if task:
        samples = samples.filter(matching(task, "task", whole=True))
    if run:
        samples = samples.filter(run__in=list(Run.objects.filter(key=key_of(run))))
    if label:
        name, _, value = map(str.strip, label.partition("="))
        samples = samples.filter(matching(f"\n{name}={value}\n" if value else f"\n{name}=", "label_lines"))
    return samples


def by_capability(samples: Samples, *, has: str = "", lacks: str = "", missing: str = "") -> Samples:
    """Those whose host had or lacked a capability at the time, or the failures that say that it is missing."""
    for need, snapshots_for in ((has, snapshots_having), (lacks, snapshots_lacking)):
        if need:
            surveyed = set(samples.exclude(snapshot=None).values_list("snapshot", flat=True).distinct())
            samples = samples.filter(snapshot__in=snapshots_for(need, surveyed))
    if missing:
        spellings = samples.exclude(missing="").values_list("missing", flat=True).distinct()
        same = [each for each in spellings if capability_key(each) == capability_key(missing)]
        samples = samples.filter(success=False, missing__in=same)
    return samples
