"""Summarising what a survey found changed."""

from selfmodel_client.capabilities import Item, by_key, need_key
from selfmodel_client.inventory.survey import Surveyed
from selfmodel_client.text import one_line, shorten


def summarise(result: Surveyed) -> str:
    items, changes = by_key(result.survey["sections"]), result.changes
    current = [section for section in changes["unchangedSections"] if section not in result.unread_sections]
    parts = {
        "New": [_described(label, items.get(need_key(label))) for label in changes["added"]],
        "Changed": [_described(label, items.get(need_key(label))) for label in changes["changed"]],
        "Gone": changes["removed"],
        "New gaps": [f"{gap['what']} ({shorten(gap['why'], 120)})" for gap in result.new_gaps],
        "Already current": current,
    }
    return "\n".join(one_line(f"{title}: {', '.join(entries)}") for title, entries in parts.items() if entries)


def _described(label: str, item: Item | None) -> str:
    if item is None:
        return label
    if not item["available"]:
        return f"{label} (unavailable: {shorten(item.get('detail', ''), 120)})"
    return f"{label} {item.get('version', '')}".rstrip()
