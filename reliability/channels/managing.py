"""Adding, removing and testing channels, and turning their digests on and off."""

import base64
import secrets
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from inventory.agents.locking import writing
from inventory.models import Agent
from reliability.channels.digest import next_digest_time
from reliability.channels.errors import Undelivered
from reliability.channels.messages import TEST, Message, enqueue, site_url
from reliability.channels.sending import Destination, describe
from reliability.models import Channel
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.shared.text import one_line

MAX_URL = 2000
_SECOND_CLICK = timedelta(minutes=1)


def add_channel(
    *,
    url: str,
    agent: Agent | None = None,
    name: str = "",
    digest: bool = False,
    submission: str = "",
    welcome: Callable[[Channel], None] | None = None,
) -> Channel:
    """Check the URL and add its channel. `welcome` queues a new channel's first messages, in the same transaction.

    A form sent twice has the same `submission` and gets the same channel, or the signing secret would never be seen.
    """
    url = url.strip()
    destination = _checked(url)
    secret = _signing_secret(submission or secrets.token_hex()) if destination.is_signed else ""
    fields = {
        "service": destination.service,
        "place": one_line(name) or destination.place,
        "signing_secret": secret,
        "digest_due_at": next_digest_time() if digest else None,
    }
    with writing():
        channel, is_new = Channel.objects.staying().get_or_create(url=url, agent=agent, defaults=fields)
        if is_new and welcome:
            welcome(channel)
    is_repeat = submission and channel.signing_secret == secret and timezone.now() - channel.created_at < _SECOND_CLICK
    if not (is_new or is_repeat):
        raise Conflict("That channel is there already. To start afresh, remove it under Settings.", field="url")
    return channel


def remove_channel(*, channel: Channel) -> None:
    with writing():
        if held := _held(channel):
            held.delete()


def set_digest(*, channel: Channel, wanted: bool) -> None:
    with writing():
        changing = Channel.objects.filter(pk=channel.pk, digest_due_at__isnull=wanted)
        changing.update(digest_due_at=next_digest_time() if wanted else None)


def send_test(*, channel: Channel) -> None:
    """Queue a test message. The test waits its turn, so messages that await a retry are made due now."""
    url = site_url(reverse("channels"))
    message = Message(TEST, "A test from Selfmodel", f"This channel works.\n{url}", {"url": url})
    with writing():
        if _held(channel):
            channel.deliveries.update(due_at=timezone.now())
            if not channel.deliveries.filter(type=TEST).exists():
                enqueue(channel=channel, message=message)


def _held(channel: Channel) -> Channel | None:
    """Lock and return the channel, if it exists. Changes to a queue take this lock first, to avoid deadlocks."""
    return Channel.objects.select_for_update().filter(pk=channel.pk).first()


def _checked(url: str) -> Destination:
    if not url.isprintable() or len(url.encode()) > MAX_URL:
        raise InvalidRequest(f"A URL is one line of at most {MAX_URL:,} characters.", field="url")
    try:
        return describe(url, allow_private=settings.ALLOW_PRIVATE_URLS)
    except Undelivered as error:
        raise InvalidRequest(str(error), field="url") from None


def _signing_secret(seed: str) -> str:
    return f"whsec_{base64.b64encode(salted_hmac('channel', seed, algorithm='sha256').digest()).decode()}"
