"""Where messages go, and how they get there."""

from reliability.channels.delivering import forget_orphans, start_deliveries
from reliability.channels.digest import queue_digests
from reliability.channels.managing import MAX_URL, add_channel, remove_channel, send_test, set_digest
from reliability.channels.messages import Message, enqueue, site_url
from reliability.models import Channel

__all__ = [
    "MAX_URL",
    "Channel",
    "Message",
    "add_channel",
    "enqueue",
    "forget_orphans",
    "queue_digests",
    "remove_channel",
    "send_test",
    "set_digest",
    "site_url",
    "start_deliveries",
]
