"""Alerts, which tell people that a domain is in trouble."""

from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Case, Q, Value, When
from django.utils import timezone

from reliability.models.outcomes import Domain


class AlertQuerySet(models.QuerySet["Alert"]):
    def open(self) -> Self:
        return self.filter(closed_at=None)

    def awake(self) -> Self:
        """Return the alerts that are not snoozed."""
        return self.filter(~Q(snoozed_until__gt=timezone.now()))

    def locked(self) -> list[int]:
        """Lock the alerts and return their ids. Announcing holds no agent's lock, so all take these in one order."""
        return list(self.select_for_update(of=["self"]).order_by("id").values_list("id", flat=True))

    def close(self, ending: str, cleared_at: datetime | None = None) -> None:
        """Close those that are open, and end their snoozes. Call this inside `writing`."""
        now, news = timezone.now(), Case(When(told=True, then=Value(Alert.News.CLOSED)), default=Value(""))
        Alert.objects.filter(pk__in=self.open().locked()).update(
            ending=ending, closed_at=now, cleared_at=cleared_at, snoozed_until=None, news=news, news_at=now
        )


class Alert(models.Model):
    """One spell of trouble in one domain, however many causes it has."""

    class News(models.TextChoices):
        OPENED = "opened"
        CLOSED = "closed"

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=10, help_text="That of its leading cause")
    key = models.TextField(help_text="That of its leading cause")
    causes = models.JSONField(help_text="Those that still stand")
    summary = models.TextField()
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    cleared_at = models.DateTimeField(null=True, help_text="The time of the latest sample when it was over")
    ending = models.TextField(help_text="Why it closed")
    snoozed_until = models.DateTimeField(null=True)
    news = models.CharField(max_length=6, choices=News, help_text="What the channels have yet to hear, if anything")
    news_at = models.DateTimeField()
    heard_until = models.DateTimeField(help_text="The time of the latest sample when its opening was last news")
    told = models.BooleanField(default=False, help_text="The channels have heard of it, so they hear of its end")
    told_key = models.TextField(default="", help_text="Its key when the channels last heard of it")

    objects = AlertQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["domain"], condition=Q(closed_at=None), name="one_open_alert")]
        indexes = [models.Index(fields=["news_at"], condition=~Q(news=""), name="alert_with_news")]

    def get_absolute_url(self) -> str:
        return self.domain.get_absolute_url()

    @property
    def is_snoozed(self) -> bool:
        return self.snoozed_until is not None and self.snoozed_until > timezone.now()
