"""Fetching the prompt block and the domain names, and keeping them for when the server is unreachable."""

from __future__ import annotations

from pathlib import Path

from selfmodel_client.projects import project_of
from selfmodel_client.settings import digest
from selfmodel_client.storage import read_state, write_state
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, ServerError, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from selfmodel_client.shared.block_layout import Parts


class Block:
    """The prompt block. With a `problem` it is the last known block, whose text is None if no block is known."""

    def __init__(self, reply: dict[str, Any], problem: ServerError | None = None) -> None:
        self.text: str | None = reply.get("text")
        self.parts: dict[str, Any] | None = reply.get("parts")  # A block that release 1 saved has no parts.
        self.problem = problem

    @property
    def is_stale(self) -> bool:
        """Whether the server wants this host surveyed again."""
        return bool(self.parts and self.parts["staleLine"])

    @property
    def weak_names(self) -> list[str]:
        """The names of the weak domains, escaped as they are in the text."""
        from selfmodel_client.shared.markdown import line_start

        domains = self.parts["domains"] + self.parts["silent"] if self.parts else []
        return [line_start(domain["name"]) for domain in domains]

    def without_stale_line(self) -> Block:
        if self.parts and self.text and (line := self.parts["staleLine"]):
            text = "\n\n".join(each for each in self.text.split("\n\n") if each != line)
            return Block({"text": text, "parts": self.parts | {"staleLine": ""}}, self.problem)
        return self

    def explanation(self) -> str:
        return f"{self.problem} {'No block is known yet.' if self.text is None else 'Using the last known block.'}"

    def shortened(self, limit: int | None, *, size: Callable[[str], int] = len, strictly: bool = False) -> str | None:
        """Return the text as the server would give it for that limit."""
        if self.parts:
            from selfmodel_client.shared.block_layout import compose

            return compose(_read_parts(self.parts), limit, size=size, strictly=strictly).text
        if self.text is None or limit is None or size(self.text) <= limit:
            return self.text
        domains = self.text.partition("\n\n")[0] if self.text.startswith("### Weak") else ""
        return "\n".join(line for line in domains.splitlines() if not line.startswith(" "))


def _read_parts(sent: dict[str, Any]) -> Parts:
    from selfmodel_client.shared.block_layout import KeptDomain, Parts, RankedTexts, WeakDomain

    def texts(listed: dict[str, Any]) -> RankedTexts:
        return RankedTexts(listed["ranked"], listed["total"])

    def lessons(domain: dict[str, Any]) -> tuple[RankedTexts, RankedTexts]:
        return texts(domain["failures"]), texts(domain["strategies"])

    weak, silent = (
        [WeakDomain(each["name"], each["percent"], each["sampleCount"], *lessons(each)) for each in sent[name]]
        for name in ("domains", "silent")
    )
    kept = [KeptDomain(each["name"], *lessons(each)) for each in sent["kept"]]
    mistakes = texts(sent["mistakes"]) if "mistakes" in sent else RankedTexts()  # Release 2 saved none.
    return Parts(weak, texts(sent["gaps"]), sent["staleLine"], kept, silent, sent["brief"], mistakes)


def fetch_block(
    connection: Connection,
    max_chars: int | None = None,
    *,
    brief: bool = True,
    focus: str = "",
    project: str | None = None,
) -> Block:
    """Return the block of the `project`, which is the current folder's unless it is given. "" means every project."""
    project = project_of(Path.cwd()) if project is None else project
    cache = connection.settings.host_dir / (f"block-{digest(project.casefold())}.json" if project else "block.json")
    asked = {"maxChars": max_chars, "parts": True, "brief": brief, "focus": focus, "project": project}
    outbox.Flush(connection).run()  # Queued reports go first, so that the block reflects them.
    try:
        reply = connection.post("context", connection.settings.host_and_session | asked, expect="text")
    except ServerError as problem:
        from selfmodel_client.shared.block_layout import BRIEF_LIMIT

        block = Block(read_state(cache), problem)
        block.text = block.shortened(BRIEF_LIMIT if brief and max_chars is None else max_chars)
        return block
    _save_if_changed(cache, reply)
    return Block(reply)


def domain_names(connection: Connection) -> list[str]:
    """Return the active domains' names, or the last known names while the server is unreachable.

    Any other error of the server is raised, and so is `Unreachable` if no names are known.
    """
    cache = connection.settings.server_dir / "domains.json"
    outbox.Flush(connection).run()
    try:
        names = connection.get("self-model/domains", {}, expect="activeDomains")["activeDomains"]
    except Unreachable as problem:
        if (names := read_state(cache).get("names")) is None:
            raise
        connection.warn(f"{problem} Using the last known domain names.")
    _save_if_changed(cache, {"names": names})
    return list(names)


def _save_if_changed(cache: Path, state: dict[str, Any]) -> None:
    if read_state(cache) != state:
        try:
            write_state(cache, state)
        except OSError:
            return  # A full disk must not withhold the fresh answer.
