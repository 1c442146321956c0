"""Writing `capabilities.md` in the server's layout, for when the server's copy is unreachable or too long."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from selfmodel_client.capabilities import Item
from selfmodel_client.inventory.gap_reports import OpenGap
from selfmodel_client.settings import Settings
from selfmodel_client.shared.markdown import cell, line_start
from selfmodel_client.shared.text import one_line, shorten

if TYPE_CHECKING:
    from selfmodel_client.inventory.last_survey import LastSurvey

SEARCH_HINT = "Find one with `selfmodel search WORDS`."
_HEADINGS = {"skills": "Skills", "tools": "Tools", "nodes": "Nodes", "binaries": "System"}
_TEXT_LENGTH = 160
_MOST_LISTED = 150


def is_too_long(survey: LastSurvey) -> bool:
    """Say whether a section has more items than an agent should read. Such a section is only counted."""
    return any(len(items) > _MOST_LISTED for items in survey["sections"].values())


def render(settings: Settings, survey: LastSurvey, gaps: Iterable[OpenGap]) -> str:
    lines = [
        f"# Capabilities of {one_line(settings.host)}",
        "",
        f"last_updated: {datetime.fromtimestamp(survey['at'], UTC):%Y-%m-%dT%H:%M:%SZ}",
        f"session_id: {one_line(settings.session) or 'none'}",
    ]
    for section, heading in _HEADINGS.items():
        items = sorted(survey["sections"].get(section, []), key=lambda item: item["name"])
        lines += ["", f"## {heading}", *_section_lines(section, items, survey)]
    gap_lines = [f"- {line_start(cell(gap['what']))} | {cell(gap['why'])} | {gap['day']}" for gap in gaps]
    return "\n".join([*lines, "", "## Gaps", *(gap_lines or ["None."]), ""])


def _section_lines(section: str, items: list[Item], survey: LastSurvey) -> list[str]:
    is_partial = section in survey["partial"] or section not in survey["sections"]
    if not items:
        return ["None: standalone mode." if section == "nodes" else "Not known." if is_partial else "None."]
    lines = list(map(item_line, items))
    if len(items) > _MOST_LISTED:
        usable = sum(item["available"] for item in items)
        lines = [f"{len(items):,} {section}, of which {usable:,} are available. {SEARCH_HINT}"]
    return [*lines, "", "There may be others."] if is_partial else lines


def item_line(item: Item) -> str:
    line = f"- {line_start(item['name'])} {item.get('version') or ''}".rstrip()
    if description := item.get("description"):
        line += f": {shorten(description, _TEXT_LENGTH)}"
    if produces := item.get("produces"):
        line += f" → {shorten(produces, _TEXT_LENGTH)}"
    if not item["available"]:
        line += f" (UNAVAILABLE: {shorten(item.get('detail') or '', _TEXT_LENGTH)}".removesuffix(": ") + ")"
    return line
