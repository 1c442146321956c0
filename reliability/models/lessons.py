"""Lessons, with what people have decided about them, and the wordings that count toward each lesson."""

from typing import Self

from django.db import models
from django.db.models import F, Q

from reliability.lessons.shapes import shape_apart
from selfmodel_common.conditions import holds

_EMPTYING = Q(merging_into__isnull=False)
_KNOWN = Q(merging_into=None) & (Q(count__gt=0) | Q(written=True) | Q(kept=True))
# A later sighting ends a retirement through this condition alone, so recording need not clear `retired_at`.
_RETIRED = Q(dismissed=True) | ~Q(retired_at=None) & ~Q(last_seen__gt=F("retired_at"))
_WANTED = ~Q(mistake="unnamed") | Q(kept=True)
_ALLOWED = Q(held=False, unconfirmed=False) & (Q(approved=True) | Q(domain__agent__approved_only=False))
SINGLED_OUT = Q(kept=True) | Q(pinned=True) | Q(trial__isnull=False)
_APART = Q(kept=True) | Q(pinned=True) | Q(trial__state="running") | Q(success=False, retired_at__isnull=False)

_PRIORITY = ("kept", "pinned", "count", "last_seen", "last_arrival", "id")


class LessonQuerySet(models.QuerySet["Lesson"]):
    def in_use(self) -> Self:
        return self.filter(_KNOWN, ~_RETIRED)

    def told(self) -> Self:
        """Return the lessons that an agent may read."""
        return self.in_use().filter(_WANTED, _ALLOWED)

    def waiting(self) -> Self:
        """Return the lessons that need a person's approval before an agent may read them."""
        return self.in_use().filter(_WANTED, ~_ALLOWED)

    def apart(self) -> Self:
        """Return the lessons that a page shows outside their groups: kept, pinned, on trial or a regression."""
        return self.in_use().filter(_APART)

    def grouped(self) -> Self:
        return self.in_use().exclude(_APART)

    def retired(self) -> Self:
        return self.filter(_KNOWN, _RETIRED)

    def emptying(self) -> Self:
        """Return the lessons that have been merged into another, but have not yet handed over all their samples."""
        return self.filter(_EMPTYING)

    def by_priority(self) -> Self:
        """Order the lessons so that the first is the last to be dropped from a full prompt."""
        return self.order_by(*(f"-{field}" for field in _PRIORITY))


class Lesson(models.Model):
    """A distinct failure pattern or strategy. A group of mistakes, or all captured texts of a shape, is one lesson."""

    class Kind(models.TextChoices):
        RULE = "rule", "Broken rule"
        MISUSE = "misuse", "Misused command"
        UNNAMED = "unnamed", "Other mistake"

    domain = models.ForeignKey("reliability.Domain", models.PROTECT, db_index=False, related_name="lessons")
    success = models.BooleanField(help_text="True for a strategy, false for a failure pattern")
    text = models.TextField()
    shape = models.BigIntegerField(default=shape_apart, help_text="Shared by the lessons of a group")
    count = models.PositiveBigIntegerField(default=0)
    project_count = models.PositiveBigIntegerField(default=0, help_text="How many of its samples name a project")
    first_seen = models.DateTimeField(null=True)
    first_arrival = models.BigIntegerField(default=0)
    last_seen = models.DateTimeField(null=True)
    last_arrival = models.BigIntegerField(default=0)
    written = models.BooleanField(default=False, help_text="A person wrote it, so it needs no sample")
    pinned = models.BooleanField(default=False)
    kept = models.BooleanField(default=False, help_text="It stays in the prompt while its domain is healthy")
    retired_at = models.DateTimeField(null=True)
    dismissed = models.BooleanField(default=False, help_text="It stays retired, even if it is reported again")
    held = models.BooleanField(default=False, help_text="From an eval tool, and not yet approved for the prompt")
    approved = models.BooleanField(default=False)
    mistake = models.CharField(max_length=7, choices=Kind, default="", help_text="Blank unless it is a mistake")
    captured = models.BooleanField(default=False, help_text="Its text follows its samples: no person has settled it")
    unconfirmed = models.BooleanField(default=False, help_text="It is captured, and not yet fit to be told")
    trial = models.ForeignKey(
        "reliability.Trial", models.SET_NULL, null=True, db_index=False, related_name="lessons", help_text="Its latest"
    )
    merging_into = models.ForeignKey("self", models.PROTECT, null=True, db_index=False, related_name="absorbed")

    objects = LessonQuerySet.as_manager()

    TOTAL_FIELDS = ("count", "project_count", "first_seen", "first_arrival", "last_seen", "last_arrival", "held")
    SETTLED_FIELDS = ("captured", "unconfirmed")

    class Meta:
        indexes = [
            # Receipts and blocks read these two, so they leave out the many captured lessons that are never told.
            models.Index(fields=["domain", "success", "shape"], condition=Q(unconfirmed=False), name="lesson_to_tell"),
            models.Index(
                fields=["domain", "success", *_PRIORITY], condition=Q(unconfirmed=False), name="lesson_by_priority"
            ),
            models.Index(fields=["domain", "success", "shape"], name="lesson_by_shape"),
            models.Index(fields=["domain"], condition=SINGLED_OUT, name="lesson_singled_out"),
            models.Index(fields=["domain"], condition=Q(unconfirmed=False) & ~Q(mistake=""), name="mistake_to_tell"),
            models.Index(fields=["trial"], condition=Q(trial__isnull=False), name="lesson_by_trial"),
            models.Index(fields=["merging_into"], condition=_EMPTYING, name="lesson_by_successor"),
            models.Index(fields=["domain", "merging_into"], condition=_EMPTYING, name="lesson_emptying"),
        ]

    def settle(self) -> None:
        """Make the text a person's, which needs no three sessions and no longer follows the samples."""
        self.captured = self.unconfirmed = False

    @property
    def is_retired(self) -> bool:
        return holds(_RETIRED, self)

    @property
    def is_in_use(self) -> bool:
        return holds(_KNOWN & ~_RETIRED, self)

    @property
    def is_waiting(self) -> bool:
        return self.is_in_use and holds(_WANTED & ~_ALLOWED, self)

    @property
    def is_allowed(self) -> bool:
        """Return whether an agent may read the lesson."""
        return self.is_in_use and holds(_WANTED & _ALLOWED, self)

    @property
    def is_regression(self) -> bool:
        return not self.success and self.retired_at is not None and not self.is_retired

    @property
    def is_split(self) -> bool:
        """Return whether a person has taken the lesson out of the group that its text belongs to."""
        return self.shape < 0

    @property
    def is_on_trial(self) -> bool:
        return self.trial is not None and self.trial.is_running


class Wording(models.Model):
    """A text that counts toward a lesson: its current text, a former text, or the group of its captured texts."""

    domain = models.ForeignKey("reliability.Domain", models.PROTECT, db_index=False, related_name="wordings")
    key = models.CharField(max_length=32)
    lesson = models.ForeignKey(Lesson, models.PROTECT, related_name="wordings")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["domain", "key"], name="one_lesson_per_wording")]
