"""The mistakes that samples report."""

from django.db import models
from django.db.models import Q

from inventory.models import Agent
from reliability.models.lessons import Lesson
from reliability.models.outcomes import Sample


def session_of(session_id: str, sample_id: int) -> str:
    """Return what tells a sample's session apart. A sample with no session is its own, and no id has a line break."""
    return session_id or f"\n{sample_id}"


class Mistake(models.Model):
    """A failure on the way to an outcome, as it was reported. All the mistakes of one group count toward one lesson."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="mistakes")
    lesson = models.ForeignKey(Lesson, models.PROTECT, db_index=False, related_name="mistakes")
    text = models.TextField()
    rule = models.TextField()
    failed = models.TextField()
    worked = models.TextField()
    calls = models.PositiveIntegerField(help_text="The tool calls that it cost")
    # These repeat the sample's values, so that the prompt block finds a project's mistakes in one index.
    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="+")
    project = models.TextField()
    session = models.TextField(help_text="As `session_of` gives it")
    occurred_at = models.DateTimeField()
    voided = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(fields=["lesson", "occurred_at", "sample"], name="mistake_by_lesson"),
            # This holds all that the list of mistakes adds up, which nearly halves that page's time.
            models.Index(
                fields=["lesson", "session", "occurred_at", "sample", "calls", "project", "voided"],
                name="mistake_by_session",
                condition=Q(voided=False),
            ),
            models.Index(fields=["lesson", "project"], name="mistake_in_project", condition=Q(voided=False)),
            models.Index(
                fields=["agent", "project", "session", "occurred_at", "lesson"],
                name="mistake_by_project",
                condition=Q(voided=False),
            ),
            models.Index(
                fields=["agent", "project", "occurred_at", "sample", "lesson", "session"],
                name="mistake_by_time",
                condition=Q(voided=False),
            ),
        ]
