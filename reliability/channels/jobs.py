"""Emptying the queues. A channel's messages go one at a time and in order, from whichever process holds its lease."""

import json
import logging
import threading
import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from inventory.agents.locking import writing
from reliability.channels.errors import Undelivered
from reliability.channels.messages import TEST, site_url
from reliability.channels.sending import DEADLINE, Letter, send
from reliability.models import Channel, Delivery
from selfmodel_common.ids import new_id

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=DEADLINE + 10)  # It outlasts any try, so it needs no renewing.
LONGEST_WAIT = 300  # Seconds between tries.
GIVEN_UP_AFTER = timedelta(hours=24)
_STARTS_PER_TURN = 4  # Each starts a process, so a message to many channels is spread over a few turns.
_TRIES_TO_SETTLE = 30


def start_deliveries() -> None:
    """A thread for each channel, so that none waits for another."""
    for channel_id in _due().order_by("failures", "id").values_list("channel", flat=True)[:_STARTS_PER_TURN]:
        if delivery := claim(channel_id):
            threading.Thread(target=_empty_queue, args=[delivery], daemon=True).start()


def forget_orphans() -> None:
    """A message may be queued just as its channel is removed."""
    orphans = Delivery.objects.exclude(channel__in=Channel.objects.all())
    if orphans.exists():
        with writing():
            orphans.delete()


def claim(channel_id: int) -> Delivery | None:
    """The channel's next message, if that is due and we got the lease."""
    now = timezone.now()
    with writing():
        free = Channel.objects.filter(~Q(leased_until__gt=now), pk=channel_id)
        if free.update(worker=new_id(), leased_until=now + LEASE):
            first = Delivery.objects.filter(channel=channel_id).select_related("channel").order_by("id").first()
            if first and first.due_at <= now:
                return first
        transaction.set_rollback(True)
    return None


def deliver(delivery: Delivery) -> None:
    """Try a claimed message once, and end the lease."""
    failure = _try(delivery)
    if failure and str(failure) != delivery.channel.error:  # Once, and not for each try of an outage.
        logger.warning("Channel %s (%s): %s", delivery.channel_id, delivery.channel.service, failure)
    # A message whose arrival goes unrecorded is sent again, so wait out a busy database.
    for _ in range(_TRIES_TO_SETTLE):
        try:
            return _settle(delivery, failure)
        except (DatabaseError, InterfaceError):
            connection.close()
            time.sleep(0.5)
    return _settle(delivery, failure)


def _due() -> QuerySet[Delivery]:
    now = timezone.now()
    firsts = Delivery.objects.values("channel").annotate(first=Min("id")).values("first")
    free = Channel.objects.filter(~Q(leased_until__gt=now))
    return Delivery.objects.filter(pk__in=firsts, channel__in=free, due_at__lte=now)


def _empty_queue(delivery: Delivery | None) -> None:
    try:
        while delivery:
            connection.close()  # Or many slow receivers could use up the database's connections.
            deliver(delivery)
            delivery = claim(delivery.channel_id)
    except (DatabaseError, InterfaceError) as error:  # The lease lapses, and a later turn carries on.
        logger.warning("Delivery is held up: %s", type(error).__name__)  # Its text may quote the channel's row.
    finally:
        connection.close()


def _try(delivery: Delivery) -> Undelivered | None:
    channel = delivery.channel
    if not channel.url:
        return Undelivered("Backups hold no channel's URL. Remove this one, and add it again.", tries=1)
    payload = {"type": delivery.type, "timestamp": delivery.created_at.isoformat(), "data": json.loads(delivery.data)}
    letter = Letter(delivery.message_id, json.dumps(payload), delivery.title, delivery.text, site_url(""))
    try:
        send(channel.url, letter, signing_secret=channel.signing_secret, allow_private=settings.ALLOW_PRIVATE_URLS)
    except Undelivered as failure:
        return failure
    return None


def _settle(delivery: Delivery, failure: Undelivered | None) -> None:
    now, failures = timezone.now(), delivery.failures + 1
    news: dict[str, Any] = {"error": str(failure), "failed_at": now} if failure else {"error": "", "delivered_at": now}
    is_over = not failure or delivery.type == TEST  # Someone is watching a test, and can send another.
    if failure and not is_over and _is_hopeless(delivery, failure):
        is_over, news["given_up"] = True, F("given_up") + 1
    with writing():
        ours = Channel.objects.filter(pk=delivery.channel_id, worker=delivery.channel.worker)
        ours.update(worker="", leased_until=None, **news)
        row = Delivery.objects.filter(pk=delivery.pk)
        if is_over:
            row.delete()
        else:
            row.update(failures=failures, due_at=now + timedelta(seconds=min(2**delivery.failures, LONGEST_WAIT)))


def _is_hopeless(delivery: Delivery, failure: Undelivered) -> bool:
    is_out_of_tries = failure.tries is not None and delivery.failures + 1 >= failure.tries
    return is_out_of_tries or timezone.now() - delivery.created_at > GIVEN_UP_AFTER
