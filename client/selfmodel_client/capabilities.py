"""How capabilities are named and listed, and how two inventories differ."""

from collections.abc import Iterable
from typing import NotRequired, TypedDict

from selfmodel_client.masking import safe_line
from selfmodel_client.shared.text import fold, one_line, shorten
from selfmodel_client.text import NAME_LENGTH, TEXT_LENGTH

SECTIONS = {"skills": "skill", "tools": "tool", "nodes": "node", "binaries": "binary"}
SECTION_LIMIT = 5000
# These plugins are installed apart from docker, so a survey looks for each by itself.
SUBCOMMANDS = ("docker compose", "docker buildx")
# The reasons why a capability cannot be used. The server uses the same words.
NOT_LISTED, UNAVAILABLE, NOT_FOUND, NOT_LOOKED_FOR = "not listed", "unavailable", "command not found", "not looked for"


class Item(TypedDict):
    name: str
    available: bool
    description: NotRequired[str]
    produces: NotRequired[str]
    detail: NotRequired[str]
    path: NotRequired[str]
    version: NotRequired[str]


class Changes(TypedDict):
    added: list[str]
    removed: list[str]
    changed: list[str]
    unchangedSections: list[str]


Sections = dict[str, list[Item]]


def make_item(name: str, *, problem: str = "", **texts: str) -> Item:
    """Build an item that fits the server's limits. A `problem` makes the item unavailable, and becomes its detail."""
    item = Item(name=shorten(one_line(name), NAME_LENGTH), available=not problem)
    for field in ("description", "produces", "detail", "path", "version"):
        text = problem if problem and field == "detail" else texts.get(field, "")
        if line := safe_line(text, TEXT_LENGTH):
            item[field] = line
    return item


def distinct(items: Iterable[Item]) -> list[Item]:
    """Keep the first item of each name, up to the server's limit for a section."""
    firsts: dict[str, Item] = {}
    for item in items:
        firsts.setdefault(fold(item["name"]), item)
    return [item for name, item in firsts.items() if name][:SECTION_LIMIT]


def split_need(need: str) -> tuple[str, str]:
    """Return the need's kind and name. Text without a known kind names a binary."""
    kind, _, name = one_line(need).partition(":")
    kind, name = kind.strip().lower(), name.strip()
    return (kind, name) if name and kind in SECTIONS.values() else ("binary", one_line(need))


def need_key(need: str) -> str:
    return fold(":".join(split_need(need)))


def binaries_among(needs: Iterable[str]) -> list[str]:
    """Return the names of the binaries among the needs. A gap's WHAT may be a sentence, and is then left out."""
    names = [name for kind, name in map(split_need, needs) if kind == "binary" and name]
    return [name for name in names if " " not in name or name in SUBCOMMANDS]


def by_key(sections: Sections) -> dict[str, Item]:
    return {need_key(f"{SECTIONS[name]}:{item['name']}"): item for name, items in sections.items() for item in items}


def compare(before: Sections, after: Sections) -> Changes:
    changes = Changes(added=[], removed=[], changed=[], unchangedSections=[])
    for section, kind in SECTIONS.items():
        old, new = ({f"{kind}:{item['name']}": item for item in side.get(section, [])} for side in (before, after))
        changes["added"] += sorted(new.keys() - old.keys())
        changes["removed"] += sorted(old.keys() - new.keys())
        changes["changed"] += sorted(label for label in old.keys() & new.keys() if old[label] != new[label])
        if old == new:
            changes["unchangedSections"].append(section)
    return changes
