"""Summarising what a survey found changed."""

from selfmodel_client.capabilities import SECTIONS, Item, by_key, need_key
from selfmodel_client.inventory.capabilities_file import SEARCH_HINT
from selfmodel_client.inventory.survey import Surveyed
from selfmodel_client.shared.text import one_line, shorten

MOST_NAMED = 30


def summarise(result: Surveyed) -> str:
    items, changes = by_key(result.survey["sections"]), result.changes
    labels = {
        "New": changes["added"],
        "Listed for the first time": result.first_listed,
        "Changed": changes["changed"],
        "Gone": changes["removed"],
    }
    parts, counted_only = {}, False
    for title, all_kinds in labels.items():
        by_section = {
            section: [each for each in all_kinds if each.startswith(f"{kind}:")] for section, kind in SECTIONS.items()
        }
        few = sorted(label for each in by_section.values() if len(each) <= MOST_NAMED for label in each)
        many = [f"{len(each):,} {section}" for section, each in by_section.items() if len(each) > MOST_NAMED]
        parts[title] = [*(_described(label, items.get(need_key(label))) for label in few), *many]
        counted_only |= bool(many)
    parts["Skills that share a name"] = _first_few(result.clashes)
    parts["New gaps"] = _first_few([f"{gap['what']} ({shorten(gap['why'], 120)})" for gap in result.new_gaps])
    parts["Already current"] = [each for each in changes["unchangedSections"] if each not in result.unread_sections]
    lines = [one_line(f"{title}: {', '.join(entries)}") for title, entries in parts.items() if entries]
    return "\n".join([*lines, SEARCH_HINT] if counted_only else lines)


def _first_few(entries: list[str]) -> list[str]:
    rest = len(entries) - MOST_NAMED
    return [*entries[:MOST_NAMED], f"and {rest:,} more"] if rest > 0 else entries


def _described(label: str, item: Item | None) -> str:
    if item is None:
        return label
    if not item["available"]:
        return f"{label} (unavailable: {shorten(item.get('detail', ''), 120)})"
    return f"{label} {item.get('version', '')}".rstrip()
