"""Webhooks, signed as Standard Webhooks specifies."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

import requests
from standardwebhooks import Webhook

from reliability.channels.errors import Undelivered
from reliability.channels.sending import Destination, Outgoing


def describe(url: str) -> tuple[Destination, str]:
    """Return the URL's destination and its host."""
    try:
        parts = urlsplit(requests.Request("POST", url).prepare().url or "")
    except ValueError:
        raise Undelivered("That URL's host or port cannot be read.") from None
    return Destination("Webhook", parts.netloc.rpartition("@")[2], is_signed=True), parts.hostname or ""


def send(url: str, message: Outgoing, secret: str) -> None:
    """Post the signed message, and never read the reply's body. `address_guard` raises for any status but success."""
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "user-agent": "Selfmodel",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message.id, now, message.payload),
    }
    requests.post(url, message.payload.encode(), headers=headers, stream=True).close()
