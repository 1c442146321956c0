"""The history of a sample whose verdict was amended."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from django.db import models
from django.db.models import Q

from reliability.models.imports import Import
from reliability.models.outcomes import Sample


class Revision(models.Model):
    """One verdict on a sample. The sample has a copy of the one that stands, so nothing else need read these."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="history")
    at = models.DateTimeField(help_text="When it was decided, or else when it arrived")
    rank = models.DateTimeField(null=True, help_text="The highest stands. The first report has none")
    reporter = models.TextField()
    by_reviewer = models.BooleanField(default=False)
    imported_in = models.ForeignKey(Import, models.PROTECT, null=True, db_index=False, related_name="revisions")
    erased = models.BooleanField(default=False, help_text="A text was erased from it, so a retry no longer equals it")
    success = models.BooleanField()
    voided = models.BooleanField()
    failure_pattern = models.TextField()
    strategy = models.TextField()
    note = models.TextField()
    missing = models.TextField()
    captured = models.BooleanField()
    held = models.BooleanField()

    VERDICT = ("success", "voided", "failure_pattern", "strategy", "note", "missing", "captured", "held")

    class Meta:
        indexes = [
            models.Index(fields=["imported_in"], name="revision_by_import", condition=Q(imported_in__isnull=False))
        ]

    @property
    def lesson_text(self) -> str:
        return self.strategy if self.success else self.failure_pattern

    @property
    def says(self) -> tuple[object, ...]:
        return self.success, self.voided, self.failure_pattern, self.strategy, self.note, self.missing


def by_rank(revisions: Iterable[Revision]) -> list[Revision]:
    """Return a sample's revisions from its first report to the one that stands. Of equals, the last to arrive wins."""
    return sorted(revisions, key=lambda each: (bool(each.rank), each.rank or each.at, each.pk or float("inf")))


def changes_in(revisions: Iterable[Revision]) -> list[Revision]:
    """Return the revisions by rank, without those that only say the same again."""
    return [next(alike) for _, alike in groupby(by_rank(revisions), attrgetter("says"))]
