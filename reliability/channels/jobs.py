"""Background delivery. The process that holds a channel's lease sends its messages one at a time, in order."""

import json
import logging
import threading
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from inventory.agents.leases import Lease, LeaseLost, attempt, leased
from inventory.agents.locking import writing
from reliability.channels.errors import Undelivered
from reliability.channels.messages import TEST, site_url
from reliability.channels.sending import Outgoing, send
from reliability.models import Channel, Delivery
from selfmodel_common.errors import SEE_THE_LOG
from selfmodel_common.transactions import is_outage

logger = logging.getLogger(__name__)

LONGEST_WAIT = 300  # Seconds between tries.
GIVEN_UP_AFTER = timedelta(hours=24)
_STARTS_PER_TURN = 4  # Each send starts a process, so a message to many channels is spread over a few turns.
_TRIES_TO_SETTLE = 30


def start_deliveries() -> None:
    """Start a thread for each channel with a message due, so that no channel waits for another."""
    for channel_id in _due().order_by("failures", "id").values_list("channel", flat=True)[:_STARTS_PER_TURN]:
        if lease := claim(channel_id):
            threading.Thread(target=_empty_queue, args=[lease], daemon=True).start()


def forget_orphans() -> None:
    """Delete leaving channels that are owed nothing, and messages that were queued as their channel was removed."""
    channels = Channel.objects.filter(is_leaving=True, deliveries=None)
    for orphans in channels, Delivery.objects.exclude(channel__in=Channel.objects.all()):
        if orphans.exists():
            with writing():
                orphans.delete()


def claim(channel_id: int) -> Lease[Channel] | None:
    """Lease the channel if its next message is due."""
    return Lease.claim(Channel(pk=channel_id), Channel.objects.all(), _due().filter(channel=channel_id).exists)


def deliver(lease: Lease[Channel]) -> None:
    """Try the channel's next message once, and end the lease."""
    if delivery := _at_the_front().filter(channel=lease.job).select_related("channel").order_by("due_at", "id").first():
        earlier = lease.job.deliveries.filter(pk__lt=delivery.pk).values_list("owed", flat=True)
        behind = "" if delivery.type == TEST else " ".join(earlier)
        if not connection.in_atomic_block:
            connection.close()  # Otherwise many slow receivers could use up the database's connections.
        our_fault = Undelivered(f"Selfmodel failed on this message. {SEE_THE_LOG}", tries=1)
        attempt(
            f"Sending to channel {delivery.channel_id}",
            lambda: _record_try(lease, delivery, _try(delivery, behind)),
            give_up=partial(_record_try, lease, delivery, our_fault),
        )


def _record_try(lease: Lease[Channel], delivery: Delivery, failure: Undelivered | None) -> None:
    if failure and str(failure) != delivery.channel.error:  # Log an outage once, and not at every try.
        logger.warning("Channel %s (%s): %s", delivery.channel_id, delivery.channel.service, failure)
    # A message whose arrival goes unrecorded is sent again, so wait out a busy database.
    for _ in range(_TRIES_TO_SETTLE):
        try:
            return _settle(lease, delivery, failure)
        except (DatabaseError, InterfaceError) as error:
            if not is_outage(error):
                raise
            connection.close()
            time.sleep(0.5)
    return _settle(lease, delivery, failure)


def _due() -> QuerySet[Delivery]:
    return _at_the_front().filter(channel__in=Channel.objects.filter(~leased()), due_at__lte=timezone.now())


def _at_the_front() -> QuerySet[Delivery]:
    """Emails that only some recipients still wait for have a queue of their own, so they hold nobody else up."""
    for_all, for_some = (
        Delivery.objects.filter(queue).values("channel").annotate(first=Min("id")).values("first")
        for queue in (Q(owed=""), ~Q(owed=""))
    )
    return Delivery.objects.filter(Q(pk__in=for_all) | Q(pk__in=for_some))


def _empty_queue(lease: Lease[Channel] | None) -> None:
    try:
        while lease:
            deliver(lease)
            lease = claim(lease.job.pk)
    except (DatabaseError, InterfaceError) as error:  # The lease lapses, and a later turn carries on.
        logger.warning("Delivery is held up: %s", type(error).__name__)  # The error's text may quote a secret URL.
    finally:
        connection.close()


def _try(delivery: Delivery, behind: str) -> Undelivered | None:
    channel = delivery.channel
    if not channel.url:
        return Undelivered("Backups hold no channel's URL. Remove this one, and add it again.", tries=1)
    if channel.is_stopped and delivery.type != TEST:
        return Undelivered(channel.error, tries=1, stops=True)
    payload = {"type": delivery.type, "timestamp": delivery.created_at.isoformat(), "data": json.loads(delivery.data)}
    words = delivery.title, delivery.text, site_url("")
    message = Outgoing(delivery.message_id, json.dumps(payload), *words, delivery.owed, behind)
    try:
        send(channel.url, message, signing_secret=channel.signing_secret, allow_private=settings.ALLOW_PRIVATE_URLS)
    except Undelivered as failure:
        return failure
    return None


def _settle(lease: Lease[Channel], delivery: Delivery, failure: Undelivered | None) -> None:
    """Record the try and end the lease, then delete the message or schedule its next try."""
    now, failures = timezone.now(), delivery.failures + 1
    news: dict[str, Any] = {"error": str(failure), "failed_at": now} if failure else {"error": "", "delivered_at": now}
    news["is_stopped"] = bool(failure and failure.stops)
    is_over = not failure or delivery.type == TEST  # A test is not retried: its sender is watching, and can resend.
    if failure and not is_over and _is_hopeless(delivery, failure):
        is_over, news["given_up"] = True, F("given_up") + 1
    with writing():
        with suppress(LeaseLost):  # The try is recorded all the same, so that the message does not go again.
            lease.write(worker="", leased_until=now, **news)
        row = Delivery.objects.filter(pk=delivery.pk)
        if failure and not is_over:
            wait = timedelta(seconds=max(failure.wait, min(2**delivery.failures, LONGEST_WAIT)))
            row.update(failures=failures, due_at=now + wait, owed=failure.owed or delivery.owed)
        else:
            row.delete()


def _is_hopeless(delivery: Delivery, failure: Undelivered) -> bool:
    is_out_of_tries = failure.tries is not None and delivery.failures + 1 >= failure.tries
    return is_out_of_tries or timezone.now() - delivery.created_at > GIVEN_UP_AFTER
