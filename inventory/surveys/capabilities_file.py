"""`capabilities.md`. The client writes the same file when it is offline."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from inventory.capabilities import SECTIONS, Capability
from selfmodel_common.markdown import cell, line_start
from selfmodel_common.text import shorten

_HEADINGS = {"skills": "Skills", "tools": "Tools", "nodes": "Nodes", "binaries": "System"}
_DESCRIPTION_LENGTH = 160


def capabilities_md(
    *,
    host: str,
    last_updated: datetime | None,
    session_id: str,
    capabilities: Iterable[Capability],
    gaps: Sequence[tuple[str, str, datetime]],
    partial: Collection[str] = (),
) -> str:
    lines = [
        f"# Capabilities of {host}",
        "",
        f"last_updated: {last_updated.astimezone(UTC).strftime('%Y-%m-%dT%H:%M:%SZ') if last_updated else 'never'}",
        f"session_id: {session_id or 'none'}",
    ]
    listed = sorted(capabilities)
    for section, heading in _HEADINGS.items():
        items = [_item_line(each) for each in listed if each.kind == SECTIONS[section]]
        nothing = "None: standalone mode." if section == "nodes" else "Not known." if section in partial else "None."
        caveat = ["", "There may be others."] if items and section in partial else []
        lines += ["", f"## {heading}", *(items or [nothing]), *caveat]
    gap_lines = [f"- {line_start(cell(what))} | {cell(why)} | {at:%Y-%m-%d}" for what, why, at in gaps]
    return "\n".join([*lines, "", "## Gaps", *(gap_lines or ["None."]), ""])


def _item_line(item: Capability) -> str:
    line = f"- {line_start(item.name)} {item.version}".rstrip()
    if item.description:
        line += f": {shorten(item.description, _DESCRIPTION_LENGTH)}"
    if item.produces:
        line += f" → {shorten(item.produces, _DESCRIPTION_LENGTH)}"
    if not item.available:
        line += f" (UNAVAILABLE{': ' if item.detail else ''}{shorten(item.detail, _DESCRIPTION_LENGTH)})"
    return line
