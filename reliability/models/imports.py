"""The import of a file, and the pieces of the file that are kept while the import runs."""

from django.db import models
from django.urls import reverse

from inventory.agents.leases import Leased
from inventory.agents.locking import NO_AGENT
from inventory.models import Agent


class Import(Leased):
    class State(models.TextChoices):
        READING = "reading"
        PREVIEW = "preview"  # The file has been read, and the import waits for a person.
        STORING = "storing"
        DONE = "done"
        UNDOING = "undoing"  # An import is also undone after a failure, which `problem` then describes.
        UNDONE = "undone"
        FAILED = "failed"

    BUSY = (State.READING, State.STORING, State.UNDOING)
    WRITING = (State.STORING, State.UNDOING)
    UNDOABLE = (State.READING, State.STORING, State.DONE)

    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, related_name="imports", help_text="Null until it exists"
    )
    agent_name = models.TextField()
    file_name = models.TextField()
    reporter = models.TextField()
    options = models.JSONField()
    has_file = models.BooleanField(default=False, help_text="Whether the whole file is among its pieces")
    confirmed = models.BooleanField(help_text="Whether to go on from reading to storing")
    dry_run = models.BooleanField(default=False, help_text="A preview that nobody will confirm")
    state = models.CharField(max_length=7, choices=State, db_index=True)
    created_at = models.DateTimeField()
    preview = models.JSONField(null=True)
    problem = models.TextField(default="")
    problem_field = models.TextField(default="", help_text="The option that would settle the problem")
    total = models.PositiveBigIntegerField(default=0, help_text="The rows to store, or to take back")
    progress = models.PositiveBigIntegerField(default=0, help_text="How many of them are dealt with")
    recorded = models.PositiveBigIntegerField(default=0)
    undone_by = models.TextField(default="")
    readings = models.PositiveSmallIntegerField(default=0, help_text="How many have begun and not ended")
    stored_at = models.DateTimeField(null=True, help_text="When it began to store, which orders a run's results")
    run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="imports", help_text="If it is one run")
    deleted_names = models.JSONField(default=list, help_text="The name keys of the domains deleted while it ran")

    def get_absolute_url(self) -> str:
        return reverse("import-detail", args=[self.pk])

    @property
    def lock_id(self) -> int:
        return self.agent_id or NO_AGENT

    @property
    def run_ids(self) -> list[int]:
        """Return the runs that it may do more to than add samples: those that were there before, or its one run."""
        return sorted({*(self.preview or {}).get("knownRuns", ()), *filter(None, [self.run_id])})

    @property
    def is_busy(self) -> bool:
        return self.state in self.BUSY

    @property
    def can_be_undone(self) -> bool:
        return self.confirmed and self.state in self.UNDOABLE


class Repeat(models.Model):
    """A range of sample ids that an import reported and does not own, so that no undoing takes away its rows."""

    of = models.ForeignKey(Import, models.CASCADE, related_name="repeats")
    first = models.BigIntegerField()
    last = models.BigIntegerField(db_index=True)
    amends = models.BooleanField(help_text="The rows repeated amendments")


class ImportPiece(models.Model):
    """A part of the uploaded file, or of the checked rows. Pieces are deleted once the import no longer needs them."""

    of = models.ForeignKey(Import, models.CASCADE, db_index=False, related_name="pieces")
    is_rows = models.BooleanField()
    start = models.PositiveBigIntegerField(help_text="The number of its first byte or row")
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["of", "is_rows", "start"], name="one_piece_per_place")]
