"""Keeping a domain's alerts out of the channels for a while."""

from datetime import timedelta

from django.utils import timezone

from reliability.corrections.changes import Signature, changing, log
from reliability.models import Alert
from selfmodel_common.text import counted


def snooze(*, alert: Alert, days: int, by: str) -> None:
    """With no days, wake it. The snooze passes to any alert of the domain that opens before it ends."""
    with changing(alert.domain, even_if_busy=True):
        alerts = alert.domain.alerts.filter(pk__gte=alert.pk)
        if days and alerts.awake().update(snoozed_until=timezone.now() + timedelta(days)):
            log(alert.domain, f"Snoozed its alerts for {counted(days, 'day')}", Signature(by, ""))
        if not days and alerts.filter(snoozed_until__gt=timezone.now()).update(snoozed_until=None):
            log(alert.domain, "Ended the snooze of its alerts", Signature(by, ""))
