"""Watching domains for trouble, and telling people of it once."""

from reliability.alerts.announcing import announce_alerts, close_and_tell
from reliability.alerts.items import AlertItem, as_item
from reliability.alerts.watching import watch_domains

__all__ = ["AlertItem", "announce_alerts", "as_item", "close_and_tell", "watch_domains"]
