"""A session as turns of tool calls, which each format's reader builds line by line."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from selfmodel_client.checks.commands import Command

Line = TypeVar("Line")


class Call(Struct, gc=False):
    """A tool call. Times are ISO 8601 in UTC, as the transcripts have them, so they sort as text."""

    at: str
    command: Command | None = None  # Only a call of the shell has a command.


class Turn(Struct):
    """What an agent did from a prompt until it stopped."""

    id: str
    at: str
    model: str = ""
    calls: list[Call] = field(default_factory=list)
    tokens: dict[str, int] = field(default_factory=dict)  # By reply, since a reply can be written several times.
    costs: dict[str, float] = field(default_factory=dict)  # In US dollars, by reply. Few programs say.
    replied_at: str = ""
    ended: bool = False
    interrupted: bool = False

    @property
    def key(self) -> str:
        """The session's id plays no part, since a resumed session repeats earlier turns under another."""
        return f"{self.id} {self.at}"

    @property
    def time(self) -> str:
        """The time of the last tool call, or "" if the transcript does not give it."""
        try:
            return at if datetime.fromisoformat(at := self.calls[-1].at if self.calls else self.at).tzinfo else ""
        except ValueError:
            return ""

    @property
    def seconds(self) -> float | None:
        """The time from the prompt to the last reply or tool call, if the transcript gives both."""
        try:
            until = datetime.fromisoformat(max(self.replied_at, self.time))
            return max((until - datetime.fromisoformat(self.at)).total_seconds(), 0) or None
        except (ValueError, TypeError):
            return None


class Session:
    def __init__(self, id: str, folder: str = "") -> None:
        self.id = id
        self.folder = folder
        self.turns: list[Turn] = []
        self.broken_lines = 0
        self._calls: dict[str, tuple[Turn, Call]] = {}

    def prompt(self, id: str, at: str) -> None:
        self.end()
        self.turns.append(Turn(id, at))

    def end(self, *, interrupted: bool = False) -> None:
        if self.turns and not self.turns[-1].ended:
            self.turns[-1].ended, self.turns[-1].interrupted = True, interrupted

    def reply(self, id: str, at: str, model: str, tokens: int, cost: float = 0) -> None:
        if self.turns:
            turn = self.turns[-1]
            turn.model, turn.tokens[id] = model or turn.model, tokens
            if not turn.ended:
                turn.replied_at = at
            if cost > 0:  # A program writes 0 for a model whose price it does not know.
                turn.costs[id] = cost

    def call(self, id: str, at: str, line: str | None = None) -> None:
        """Add a tool call, unless it is known. `line` is the command, if the tool is the shell."""
        if id not in self._calls:
            self._add(id, Call(at, Command(id, line, None, "") if line else None))

    def is_command(self, id: str) -> bool:
        return id in self._calls and self._calls[id][1].command is not None

    def result(self, id: str, at: str, status: int | None, output: str, *, cut: bool = False) -> None:
        """Give a command its result. A result that comes after its turn has ended belongs to the work that follows."""
        turn, call = self._calls.get(id) or (None, None)
        if turn is None or call is None or call.command is None:
            return
        command = Command(id, call.command.line, status, output, cut)
        if not turn.ended:
            call.command = command
        elif call.command.status is None and status is not None:
            self._add(id, Call(at, command))

    def absorb(self, helper: "Session") -> None:
        """Add a sub-agent's work to the turns in which it was started."""
        self.broken_lines += helper.broken_lines
        for theirs in helper.turns if self.turns else ():
            turn = self.turns[max(bisect_right(self.turns, theirs.at, key=attrgetter("at")) - 1, 0)]
            turn.calls = sorted(turn.calls + theirs.calls, key=attrgetter("at"))
            turn.tokens |= theirs.tokens
            turn.costs |= theirs.costs

    def decode(self, lines: Iterable[bytes], decoder: msgspec.json.Decoder[Line]) -> Iterator[Line]:
        """Yield each line that can be read, and count the others."""
        for line in lines:
            try:
                yield decoder.decode(line)
            except (ValueError, RecursionError):
                try:
                    yield decoder.decode(_mended(line))
                except (ValueError, RecursionError):
                    self.broken_lines += bool(line.strip())

    def read(self, path: Path, decoder: msgspec.json.Decoder[Line]) -> Iterator[Line]:
        with path.open("rb", buffering=1 << 18) as lines:
            yield from self.decode(lines, decoder)

    def _add(self, id: str, call: Call) -> None:
        if not self.turns or self.turns[-1].ended:  # The agent went on with no prompt, as after a hook's objection.
            self.turns.append(Turn(id, call.at, self.turns[-1].model if self.turns else ""))
        self.turns[-1].calls.append(call)
        self._calls[id] = self.turns[-1], call


def _mended(line: bytes) -> bytes:
    """Drop the nulls, and the halves of emoji that JavaScript leaves when it cuts a text, which msgspec refuses."""
    fields = json.loads(line.decode("utf-8-sig", "replace"), object_hook=_without_nulls)
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace")


def _without_nulls(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
