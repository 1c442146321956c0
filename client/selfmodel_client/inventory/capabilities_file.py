"""`capabilities.md` in the server's layout, for when the server is not there to write it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from selfmodel_client.capabilities import Item
from selfmodel_client.gaps.known_gaps import KnownGap
from selfmodel_client.markdown import cell, line_start
from selfmodel_client.settings import Settings
from selfmodel_client.text import one_line, shorten

if TYPE_CHECKING:
    from selfmodel_client.inventory.last_survey import LastSurvey

FILE_NAME = "capabilities.md"
_HEADINGS = {"skills": "Skills", "tools": "Tools", "nodes": "Nodes", "binaries": "System"}
_TEXT_LENGTH = 160


def render(settings: Settings, survey: LastSurvey, gaps: Iterable[KnownGap]) -> str:
    lines = [
        f"# Capabilities of {one_line(settings.host)}",
        "",
        f"last_updated: {datetime.fromtimestamp(survey['at'], UTC):%Y-%m-%dT%H:%M:%SZ}",
        f"session_id: {one_line(settings.session) or 'none'}",
    ]
    for section, heading in _HEADINGS.items():
        items = sorted(survey["sections"].get(section, []), key=lambda item: item["name"])
        nothing = "None: standalone mode." if section == "nodes" else "None."
        lines += ["", f"## {heading}", *(map(item_line, items) if items else [nothing])]
    gap_lines = [f"- {line_start(cell(gap['what']))} | {cell(gap['why'])} | {gap['day']}" for gap in gaps]
    return "\n".join([*lines, "", "## Gaps", *(gap_lines or ["None."]), ""])


def item_line(item: Item) -> str:
    line = f"- {line_start(item['name'])} {item.get('version') or ''}".rstrip()
    if description := item.get("description"):
        line += f": {shorten(description, _TEXT_LENGTH)}"
    if produces := item.get("produces"):
        line += f" → {shorten(produces, _TEXT_LENGTH)}"
    if not item["available"]:
        line += f" (UNAVAILABLE: {shorten(item.get('detail') or '', _TEXT_LENGTH)}".removesuffix(": ") + ")"
    return line
