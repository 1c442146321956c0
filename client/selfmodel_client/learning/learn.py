"""The command itself: it reads, sends if asked to, and prints."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from selfmodel_client.learning import report
from selfmodel_client.learning.history import History
from selfmodel_client.learning.sending import Sender
from selfmodel_client.learning.summary import Summary
from selfmodel_client.settings import PROGRAMS
from selfmodel_client.shared.text import counted, fold
from selfmodel_client.transport.connection import Connection

_MOST_NAMED = 5


def learn(connection: Connection, history: History, *, as_json: bool, send: bool) -> bool:
    """Return False if there were only files that could not be read, or the server refused an outcome."""
    sender = Sender(connection) if send else None
    summaries: dict[str, Summary] = defaultdict(Summary)
    names: dict[str, str] = {}
    overall, left_out = Summary(), history.left_out
    for work in history.read(progress := _Progress()):
        summaries[names.setdefault(fold(work.place.project), work.place.project)].add(work)
        if as_json:
            overall.add(work)
        if sender:
            sender.add(work)
    progress.clear()
    if as_json:
        unread = [{"path": str(path), "why": why} for path, why in left_out.unread]
        told = {key for summary in summaries.values() for key in summary.told()}
        print(json.dumps(report.as_json(overall, told) | {"unread": unread, "brokenLines": left_out.broken_lines}))
    elif summaries:
        largest_first = sorted(summaries.items(), key=lambda each: -len(each[1].sessions))
        print("\n\n".join(report.as_text(*each) for each in largest_first), flush=True)
    _tell_what_was_left_out(history, connection.warn, found=bool(summaries))
    if sender and summaries:
        _finish_sending(sender, connection)
    elif summaries and not as_json and sys.stderr.isatty():
        connection.warn("Nothing was sent. With --send, this history is recorded and your agents are told.")
    return bool(summaries or not left_out.unread) and not (sender and sender.refusals)


def _tell_what_was_left_out(history: History, warn: Callable[[str], None], *, found: bool) -> None:
    left_out = history.left_out
    for path, why in left_out.unread[:_MOST_NAMED]:
        warn(f"Cannot read {path}: {why}.")
    if len(left_out.unread) > _MOST_NAMED:
        warn(f"Cannot read {counted(len(left_out.unread) - _MOST_NAMED, 'more file')}. --json names them all.")
    if left_out.broken_lines:
        warn(f"Left out {counted(left_out.broken_lines, 'line')} that could not be read.")
    if left_out.under_way:
        warn(f"Left out {counted(left_out.under_way, 'turn')} still under way.")
    if history.uncounted_mistakes:
        mistakes = counted(history.uncounted_mistakes, "mistake")
        warn(f"Did not count {mistakes} of work that ended with no result. Such work is sent as voided.")
    if not found and left_out.elsewhere:
        others = counted(left_out.elsewhere, "session")
        warn(f"Found no session of {history.choice.project or Path.cwd()}. --all reads the {others} of other projects.")
    elif not found and not left_out.unread:
        where = "there" if history.choice.has_paths else "for this user. If they are elsewhere, name their folder"
        warn(f"Found no session of {', '.join(PROGRAMS.values())} {where}.")


def _finish_sending(sender: Sender, connection: Connection) -> None:
    sender.flush()
    if sender.refusals:
        connection.warn(f"The server refused {counted(len(sender.refusals), 'outcome')}: {sender.refusals[0]}")
    known = f", and had {sender.known:,} already" if sender.known else ""
    connection.warn(f"The server recorded {counted(sender.recorded, 'outcome')}{known}. See {connection.settings.url}/")


class _Progress:
    """Counts files on standard error: in place on a terminal, and otherwise with a line every few seconds."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._pause = 0.1 if self._in_place else 3.0
        self._due = 0.0 if self._in_place else time.monotonic() + self._pause

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._pause
            ending = "\r" if self._in_place else "\n"
            print(f"Reading transcript {done + 1:,} of {total:,}", end=ending, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._in_place:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
