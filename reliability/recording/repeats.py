"""Remembering who else has reported an imported sample, so that undoing the import leaves it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from reliability.models import Repeat, Revision, Sample
from reliability.recording.entries import Entry
from selfmodel_common.sql.storing import insert_instances


def note_repeats(duplicates: Sequence[Entry]) -> None:
    """Call this inside `writing`. A report from no file cannot be undone, so its sample leaves the import."""
    by_import: dict[tuple[int, bool], set[int]] = defaultdict(set)
    live = []
    for entry in duplicates:
        if entry.origin.import_id:
            by_import[entry.origin.import_id, entry.outcome.amend].add(entry.sample_id)
        else:
            live.append(entry)
    imported = Sample.objects.filter(pk__in=[entry.sample_id for entry in live], imported_in__isnull=False)
    if owners := list(imported.values_list("id", "imported_in")):
        for sample_id, import_id in owners:
            by_import[import_id, False].add(sample_id)
        imported.update(imported_in=None)
    if amended := [entry.sample_id for entry in live if entry.outcome.amend]:
        Revision.objects.filter(sample__in=amended, imported_in__isnull=False).update(imported_in=None)
    insert_instances(
        [
            Repeat(of_id=import_id, first=first, last=last, amends=amends)
            for (import_id, amends), ids in by_import.items()
            for first, last in _ranges(ids)
        ]
    )


def _ranges(ids: Collection[int]) -> Iterator[tuple[int, int]]:
    for _, places in groupby(enumerate(sorted(ids)), lambda each: each[1] - each[0]):
        unbroken = [pk for _, pk in places]
        yield unbroken[0], unbroken[-1]
