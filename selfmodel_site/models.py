"""API keys, single sign-on identities, setup links and recent form submissions."""

from django.conf import settings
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


class Identity(models.Model):
    """Who a person is at the single sign-on provider. A person with no identity is a local account."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    has_role = models.BooleanField(help_text="Whether their groups gave them one when they last tried to sign in")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_person_per_identity")]


class SetupLink(models.Model):
    """A link that `serve` printed while the site had no admin."""

    hash = models.CharField(max_length=64, unique=True)


class Submission(models.Model):
    """A recently submitted form, and the response that a repeat of the form gets."""

    fingerprint = models.CharField(max_length=64, unique=True)
    at = models.DateTimeField(auto_now_add=True)
    location = models.TextField(help_text="Where the answer redirected to. Empty until there is an answer")
    messages = models.JSONField(default=list, help_text="As HTML")
