from django.db import transaction
from django.utils import timezone

from reliability.channels.jobs import claim, deliver
from reliability.channels.messages import Message, enqueue
from reliability.models import Channel


def queue(*numbers):
    """For every channel."""
    with transaction.atomic():
        for number in numbers:
            for channel in Channel.objects.order_by("id"):
                enqueue(channel=channel, message=Message("alert.opened", f"Alert {number}", "Text", {"n": number}))


def try_now(channel):
    """One try of the channel's next message, without the wait."""
    channel.deliveries.update(due_at=timezone.now())
    deliver(claim(channel.pk))
    channel.refresh_from_db()
