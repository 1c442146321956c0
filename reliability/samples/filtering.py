"""The filters that the pages, the exports and the API share."""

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
