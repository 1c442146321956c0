"""Where messages go, and how they get there."""

from reliability.channels.messages import Message, enqueue, site_url
from reliability.models import Channel

__all__ = ["Channel", "Message", "enqueue", "site_url"]
