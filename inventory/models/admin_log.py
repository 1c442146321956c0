"""The admin log."""

from django.db import models
from django.utils import timezone


class AdminAction(models.Model):
    """An entry in the admin log: an erasing, deletion, rename or used-up quota. It outlives its subject."""

    class Erasing(models.TextChoices):
        BEGUN = "begun"
        FAILED = "failed"
        DONE = "done"

    erasing = models.CharField(max_length=6, choices=Erasing, default="", help_text="Empty for any other action")
    at = models.DateTimeField(default=timezone.now)
    by = models.TextField()
    action = models.TextField()
    why = models.TextField(default="")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.action
