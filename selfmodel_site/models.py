from django.db import models
from django.db.models import Q

from inventory.models import Agent


class ApiKey(models.Model):
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="keys", help_text="Null for a team key")
    name = models.TextField()
    prefix = models.CharField(max_length=16, help_text="Enough of the key for a person to recognise it")
    hash = models.CharField(max_length=64, unique=True)
    read_only = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(condition=Q(agent__isnull=False) | Q(read_only=True), name="team_key_is_read_only")
        ]


class FormerAgentName(models.Model):
    """A name from before a rename, which still leads to its agent."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="former_names")
    name = models.TextField()
    key = models.CharField(max_length=32, unique=True)


class SetupLink(models.Model):
    """A link that `serve` printed while the site had no admin."""

    hash = models.CharField(max_length=64, unique=True)


class Submission(models.Model):
    """A form that was sent lately, and the answer that a repeat of it gets."""

    fingerprint = models.CharField(max_length=64, unique=True)
    at = models.DateTimeField(auto_now_add=True)
    location = models.TextField(help_text="Where the answer redirected to. Empty until there is an answer")
    messages = models.JSONField(default=list, help_text="As HTML")
