"""The channels that messages are sent to, and the messages that are waiting to be delivered."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q

from inventory.agents.leases import Leased
from inventory.agents.locking import NO_AGENT
from inventory.models import Agent

_IN_USE = ~Q(url="") & Q(is_leaving=False)


class ChannelQuerySet(models.QuerySet["Channel"]):
    def staying(self) -> Self:
        return self.filter(is_leaving=False)


class Channel(Leased):
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, related_name="channels", help_text="Null hears of every agent"
    )
    service = models.TextField(help_text="Such as Webhook or Slack")
    place = models.TextField(help_text="The part of its URL that is no secret")
    url = models.TextField(help_text="A secret. Empty after a restore, since backups leave it out")
    signing_secret = models.TextField(help_text="A webhook's")
    created_at = models.DateTimeField(auto_now_add=True)
    digest_due_at = models.DateTimeField(null=True, help_text="Null if it gets no weekly digest")
    delivered_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    error = models.TextField(help_text="Why the last try failed. Empty if it did not")
    given_up = models.PositiveIntegerField(default=0, help_text="How many messages never arrived")
    is_stopped = models.BooleanField(default=False, help_text="The receiver wants no more, so only a test is sent")
    is_leaving = models.BooleanField(default=False, help_text="Its agent was deleted. It goes once its queue is empty")

    objects = ChannelQuerySet.as_manager()

    LEASE = timedelta(seconds=25)  # The lease outlasts any try at sending, so it needs no renewing.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["url", "agent"], condition=_IN_USE, name="one_channel_per_url_and_agent"),
            models.UniqueConstraint(fields=["url"], condition=_IN_USE & Q(agent=None), name="one_channel_per_url"),
        ]

    def __str__(self) -> str:
        return f"{self.service}: {self.place}" if self.place else self.service

    @property
    def lock_id(self) -> int:
        return NO_AGENT


class Delivery(models.Model):
    """A message on its way to one channel. The row is deleted when the message arrives or is given up."""

    # There is no constraint, so that removing a channel cannot fail a transaction that is queueing a message for it.
    channel = models.ForeignKey(Channel, models.CASCADE, db_constraint=False, related_name="deliveries")
    message_id = models.TextField(help_text="The same at every try")
    type = models.TextField()
    title = models.TextField()
    text = models.TextField()
    data = models.TextField(help_text="JSON, as text, which both databases keep as it is")
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    failures = models.PositiveIntegerField(default=0)
    owed = models.TextField(default="", help_text="The addresses that still wait for an email. Empty if all do")
