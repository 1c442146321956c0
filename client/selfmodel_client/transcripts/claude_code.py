"""Claude Code's transcripts: a file of JSON Lines for each session, and a folder of its sub-agents' files beside it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder, decode

from selfmodel_client.agent_folders import claude_home
from selfmodel_client.transcripts.sessions import Session

SHELLS = ("Bash", "PowerShell")
_OUTPUT_TOOLS = ("TaskOutput", "BashOutput")
_KEPT_OUTPUT, _SHOWN_OUTPUT = 30_000, 10_000  # Of a failure's output it keeps the start, and shows both ends of that.
_SAVED_OUTPUT_BYTES = 200_000
_EXIT = re.compile(r"Exit code (\d+)\n?")
_LEFT_OUT = re.compile(r"\.\.\. \[(\d+) characters truncated\] \.\.\.")
_BACKGROUND = re.compile(r"Command [^\n]{0,80}?background(?:ed by user)? (?:with |\()ID: ([\w-]+)")
_NOTICE = re.compile(r"\s*<(?:task|bash)-notification>\s*<(?:task|shell)-id>([\w-]+)<")


class _Input(Struct, gc=False):
    command: Any = None
    task_id: Any = None
    bash_id: Any = None


class _Block(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    input: _Input | None = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = Raw(b'""')  # Most of a transcript is the results of other tools, which are never decoded.
    text: str = ""


class _Usage(Struct, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _Message(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[_Block] = ""
    usage: _Usage | None = None
    stop_reason: str | None = None


class _Line(Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    timestamp: str = ""
    session_id: str = ""
    cwd: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_api_error_message: bool = False
    is_compact_summary: bool = False
    message: _Message | str | None = None
    content: Any = None
    tool_use_result: Raw = Raw(b"null")
    total_cost: float = field(default=0, name="totalCostUSD")
    has_unknown_model_cost: bool = False
    start_time: Any = None


_LINES = Decoder(_Line, strict=False)


def files() -> Iterator[Path]:
    return claude_home().glob("projects/*/*.jsonl")


def read(path: Path) -> Iterator[Session]:
    session = _Reader(path).session
    for helper in sorted(path.with_suffix("").glob("subagents/**/agent-*.jsonl")):
        session.absorb(_Reader(helper).session)
    yield session


def result_of(text: str, is_error: bool, details: dict[str, Any]) -> tuple[int | None, str, bool]:
    """Return a command's status, its output, and whether the output's end is lost."""
    if is_error:
        if not (stated := _EXIT.match(text)):
            return None, "", False  # The command was refused or interrupted.
        left_out = len(text) > _SHOWN_OUTPUT and _LEFT_OUT.search(text)
        cut = bool(left_out and int(left_out[1]) + _SHOWN_OUTPUT >= _KEPT_OUTPUT)
        return int(stated[1]), text[stated.end() :], cut
    if details.get("interrupted") or details.get("backgroundTaskId") or _BACKGROUND.match(text):
        return None, "", False
    status = 1 if details.get("returnCodeInterpretation") else 0  # Such as grep finding nothing.
    if "stdout" in details:
        text = "\n".join(filter(None, [details["stdout"], details.get("stderr")]))
    if path := details.get("persistedOutputPath"):
        return status, (saved := _saved_output(path)) or text, not saved
    return status, text, text.startswith("<persisted-output>")


def _saved_output(path: str) -> str:
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _SAVED_OUTPUT_BYTES))
                return file.read().decode(errors="replace")
    return ""


class _Reader:
    def __init__(self, path: Path) -> None:
        self.session = session = Session(path.stem)
        self._background: dict[str, tuple[str, str]] = {}  # Each task's command, and the file of its output.
        self._polls: dict[str, str] = {}  # Each call that asked for output, and its task.
        self._has_stopped = False
        self._costed_turns = 0
        self._spent: dict[str, float] = {}  # The total so far, by the start of the count.
        for line in session.read(path, _LINES):
            session.id = line.session_id or session.id
            if not isinstance(message := line.message, _Message):
                self._other(line)
            elif line.type == "assistant":
                self._assistant(line, message)
            elif line.type == "user":
                session.folder = session.folder or line.cwd
                self._user(line, message)
        if self._has_stopped:  # Older versions give no reason for stopping, and nor does a limit on turns.
            session.end()

    def _assistant(self, line: _Line, message: _Message) -> None:
        self._has_stopped = message.stop_reason != "tool_use"
        for block in () if isinstance(message.content, str) else message.content:
            if block.type == "tool_use":
                self._has_stopped = False
                command = block.input.command if block.input and block.name in SHELLS else None
                self.session.call(block.id, line.timestamp, command if isinstance(command, str) else None)
                if block.input and block.name in _OUTPUT_TOOLS:
                    self._polls[block.id] = str(block.input.task_id or block.input.bash_id)
        if message.model != "<synthetic>":
            used = message.usage or _Usage()
            cached = used.cache_read_input_tokens + used.cache_creation_input_tokens
            tokens = used.input_tokens + used.output_tokens + cached
            self.session.reply(message.id or line.uuid, line.timestamp, message.model, tokens)
        if (message.stop_reason == "end_turn" or line.is_api_error_message) and not line.is_sidechain:
            self.session.end(interrupted=line.is_api_error_message)

    def _user(self, line: _Line, message: _Message) -> None:
        self._has_stopped = False
        blocks = [_Block("text", text=message.content)] if isinstance(message.content, str) else message.content
        is_prompt = not (line.is_meta or line.is_compact_summary or (line.is_sidechain and self.session.turns))
        for block in blocks:
            if block.type == "tool_result":
                is_prompt = False
                if self.session.is_command(block.tool_use_id) or block.tool_use_id in self._polls:
                    self._result(line, block)
            elif block.text.startswith("[Request interrupted"):
                is_prompt = False
                self.session.end(interrupted=True)
        if is_prompt and blocks:
            self.session.prompt(line.uuid, line.timestamp)
            self._notice(line, blocks[0].text)

    def _other(self, line: _Line) -> None:
        if line.subtype == "stop_hook_summary":
            self.session.end()
        elif line.type == "cost-state":
            self._has_stopped = True
            self._share_cost(line)
        elif isinstance(line.content, str):
            self._notice(line, line.content)

    def _share_cost(self, line: _Line) -> None:
        """Claude Code writes its running total only at its exit. The turns since the last exit share it by tokens."""
        turns, self._costed_turns = self.session.turns[self._costed_turns :], len(self.session.turns)
        cost = line.total_cost - self._spent.get(str(line.start_time), 0)
        self._spent[str(line.start_time)] = line.total_cost
        if cost > 0 and not line.has_unknown_model_cost and (tokens := sum(sum(t.tokens.values()) for t in turns)):
            for turn in turns:
                turn.costs[""] = cost * sum(turn.tokens.values()) / tokens

    def _result(self, line: _Line, block: _Block) -> None:
        text, details = _text_of(_decoded(block.content)), _decoded(line.tool_use_result)
        details = details if isinstance(details, dict) else {}
        if task := self._polls.get(block.tool_use_id):
            streams = re.findall(r"<(output|stdout|stderr)>(.*)</\1>", text, re.DOTALL)
            self._finish(task, line, re.search(r"<exit_code>(\d+)<", text), "\n".join(each for _, each in streams))
        elif started := _BACKGROUND.match(text):
            file = re.search(r"written to: (.+?\.output)\b", text)
            self._background[started[1]] = block.tool_use_id, file[1] if file else ""
        else:
            status, output, cut = result_of(text, bool(block.is_error), details)
            self.session.result(block.tool_use_id, line.timestamp, status, output, cut=cut)

    def _notice(self, line: _Line, text: str) -> None:
        if notice := _NOTICE.match(text):
            self._finish(notice[1], line, re.search(r"exit code (\d+)\)?\.?</summary>", text), None)

    def _finish(self, task: str, line: _Line, status: re.Match[str] | None, output: str | None) -> None:
        if status and task in self._background:
            id, file = self._background[task]
            if text := _saved_output(file) or output or "":
                del self._background[task]
            self.session.result(id, line.timestamp, int(status[1]), text, cut=output is None and not text)


def _decoded(raw: Raw) -> Any:
    return decode(bytes(raw).decode(errors="replace"))


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""
