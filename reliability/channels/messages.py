"""What a message is, and how it joins a channel's queue."""

import json
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.utils import timezone

from reliability.models import Channel, Delivery
from selfmodel_common.background import wake
from selfmodel_common.names import new_id
from selfmodel_common.shared.text import clean, one_line

TEST = "channel.test"


@dataclass(frozen=True)
class Message:
    """A webhook gets the type and the data. Other channels get the title and the text, which ends with its link."""

    type: str
    title: str
    text: str
    data: dict[str, Any]


def enqueue(*, channel: Channel, message: Message) -> None:
    """Queue the message in the caller's transaction, so that it is sent if and only if that transaction commits."""
    now = timezone.now()
    Delivery.objects.create(
        channel=channel,
        message_id=new_id(),
        type=message.type,
        title=one_line(message.title),
        text=clean(message.text),
        data=json.dumps(message.data, cls=DjangoJSONEncoder),
        created_at=now,
        due_at=now,
    )
    transaction.on_commit(wake)


def site_url(path: str) -> str:
    return f"{settings.SITE_URL}{path}"
