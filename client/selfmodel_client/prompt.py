"""The prompt block and the domain names: from the server, or as last known."""

from __future__ import annotations

from selfmodel_client import outbox
from selfmodel_client.connection import Away, Connection, ServerError
from selfmodel_client.storage import read_state, write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

_GAPS_HEADING = "### Known Capability Gaps"


class Block:
    """With a `problem`, the text is the last one known, or None if there never was one."""

    def __init__(self, text: str | None, *, truncated: bool = False, problem: ServerError | None = None) -> None:
        self.text = text
        self.truncated = truncated
        self.problem = problem

    def explanation(self) -> str:
        return f"{self.problem} {'No block is known yet.' if self.text is None else 'Using the last known block.'}"


def fetch_block(connection: Connection, max_chars: int | None = None) -> Block:
    cache = connection.settings.host_dir / "block.json"
    outbox.Flush(connection).run()  # So that the block reflects what was queued.
    limit = {} if max_chars is None else {"maxChars": max_chars}
    try:
        reply = connection.post("context", {**connection.settings.asker, **limit}, expect="text")
    except ServerError as problem:
        text = read_state(cache).get("text")
        return Block(trim(text, max_chars) if text and max_chars is not None else text, problem=problem)
    _keep(cache, {"text": reply["text"]})
    return Block(reply["text"], truncated=reply["truncated"])


def domain_names(connection: Connection) -> list[str]:
    """The active domains. Raises unless the server answers, or is merely away and has answered before."""
    cache = connection.settings.server_dir / "domains.json"
    outbox.Flush(connection).run()
    try:
        names = connection.get("self-model/domains", {}, expect="activeDomains")["activeDomains"]
    except Away as problem:
        if (names := read_state(cache).get("names")) is None:
            raise
        connection.warn(f"{problem} Using the last known domain names.")
    _keep(cache, {"names": names})
    return list(names)


def trim(block: str, limit: int) -> str:
    """Shorten a block as the server would: gaps go first, then lessons, never a domain."""
    if len(block) <= limit:
        return block
    lines = block.splitlines()
    if _GAPS_HEADING in lines:
        lines = lines[: lines.index(_GAPS_HEADING)]
    lines = [line for line in lines if line]
    excess = len("\n".join(lines)) - limit
    for index in reversed(range(1, len(lines))):
        if excess > 0 and not lines[index].startswith("- "):
            excess -= len(lines.pop(index)) + 1
    return "\n".join(lines)


def _keep(cache: Path, state: dict[str, Any]) -> None:
    if read_state(cache) != state:
        try:
            write_state(cache, state)
        except OSError:
            return  # A full disk must not withhold the fresh answer.
