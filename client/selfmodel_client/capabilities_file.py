"""`capabilities.md` in the server's layout, for when the server is not there to write it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING

from selfmodel_client.capabilities import Item
from selfmodel_client.gap_lines import GapLine, format_line
from selfmodel_client.known_gaps import KnownGap
from selfmodel_client.settings import Settings
from selfmodel_client.text import fold, one_line, shorten

if TYPE_CHECKING:
    from selfmodel_client.last_survey import LastSurvey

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
        items = sorted(survey["sections"].get(section, []), key=lambda item: fold(item["name"]))
        nothing = "None: standalone mode." if section == "nodes" else "None."
        lines += ["", f"## {heading}", *(map(item_line, items) if items else [nothing])]
    gap_lines = [format_line(GapLine(gap["what"], gap["why"], date.fromisoformat(gap["day"]))) for gap in gaps]
    return "\n".join([*lines, "", "## Gaps", *(gap_lines or ["None."]), ""])


def item_line(item: Item) -> str:
    name = re.sub(r"^(?=[#><\[|`~])", r"\\", item["name"])
    line = f"- {name} {item.get('version') or ''}".rstrip()
    if description := item.get("description"):
        line += f": {shorten(description, _TEXT_LENGTH)}"
    if produces := item.get("produces"):
        line += f" → {shorten(produces, _TEXT_LENGTH)}"
    if not item["available"]:
        line += f" (UNAVAILABLE: {shorten(item.get('detail') or 'no reason given', _TEXT_LENGTH)})"
    return line
