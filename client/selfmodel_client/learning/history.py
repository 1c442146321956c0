"""Going through transcripts one at a time, and placing each session in its project."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from selfmodel_client.outcomes.turns import Result, Rules, results_of, time_of
from selfmodel_client.projects import name_of_remote, project_of, root_of, rules_of
from selfmodel_client.shared.text import fold
from selfmodel_client.transcripts.finding import find, format_of, origin_of
from selfmodel_client.transcripts.sessions import Session, Turn

_LONGEST_PAUSE = timedelta(minutes=30)
_WORKTREE = re.compile(r"[/\\](?:\.claude[/\\]|\.)worktrees[/\\].*")


class Place(NamedTuple):
    project: str
    root: str
    rules: Rules
    is_foreign: bool  # The transcript may have come from another host.


class Work(NamedTuple):
    """The turns of one session that no earlier transcript had."""

    program: str
    place: Place
    turns: list[Turn]
    results: list[Result]


class History:
    """The sessions in `paths`, which `project` names. With no paths, those that the programs keep of that project.

    The default is the current folder's project, unless `everything` is wanted.
    """

    def __init__(self, paths: Sequence[Path], project: str, *, everything: bool) -> None:
        self.files = find(paths)
        self.unread: list[tuple[Path, str]] = []
        self.broken_lines = self.under_way = self.elsewhere = 0
        self.is_named = bool(paths)
        self.wanted = None if paths or everything else project or project_of(Path.cwd())
        self._name = project if paths else ""
        self._place = cache(self._look_up)
        self._seen: set[int] = set()

    def read(self, progress: Callable[[int, int], None]) -> Iterator[Work]:
        for number, path in enumerate(self.files):
            progress(number, len(self.files))
            try:
                yield from self._read(path)
            except (OSError, ValueError) as error:
                self.unread.append((path, str(getattr(error, "strerror", None) or error).removesuffix(".")))

    def _read(self, path: Path) -> Iterator[Work]:
        origin = origin_of(path)
        if origin is None or (origin.folder and not self._is_wanted(origin.folder, origin.remote)):
            return
        for session in format_of(origin.program).read(path):
            if session.broken_lines and not session.turns:
                self.unread.append((path, "its lines are not in a form that this version knows"))
            elif session.turns and (origin.folder or self._is_wanted(session.folder, "")):
                yield self._work(origin.program, session, self._place(origin.folder or session.folder, origin.remote))

    def _is_wanted(self, folder: str, remote: str) -> bool:
        if self.wanted is None:
            return True
        if self.wanted:
            is_wanted = fold(_project(folder, remote)) == fold(self.wanted)
        else:
            is_wanted = bool(folder) and not _project(folder, remote) and Path(folder).is_relative_to(Path.cwd())
        self.elsewhere += not is_wanted
        return is_wanted

    def _work(self, program: str, session: Session, place: Place) -> Work:
        self.broken_lines += session.broken_lines
        turns = session.turns
        if _is_under_way(turns[-1]):
            turns, self.under_way = turns[:-1], self.under_way + 1
        # A resumed session repeats earlier turns. They count once, but a later turn's result can depend on them.
        new = {key: turn for turn in turns if (key := hash((turn.id, turn.at))) not in self._seen}
        self._seen.update(new)
        fresh = set(map(id, new.values()))
        results = [each for each in results_of(turns if new else (), place.rules, place.root) if id(each.turn) in fresh]
        return Work(program, place, list(new.values()), results)

    def _look_up(self, folder: str, remote: str) -> Place:
        root, is_foreign = Path(folder), self.is_named
        with suppress(OSError, ValueError):
            if root.is_absolute() and root.is_dir():
                root, is_foreign = root_of(root) or root, False
        rules = rules_of(Path.cwd() if is_foreign else Path(folder))
        return Place(self._name or _project(folder, remote), str(root) if folder else "", rules, is_foreign)


@cache
def _project(folder: str, remote: str) -> str:
    """A folder that is gone, or on another host, is known only by what the transcript says."""
    with suppress(OSError, ValueError):
        if Path(folder).is_absolute() and ((name := project_of(Path(folder))) or Path(folder).is_dir()):
            return name
    return name_of_remote(remote) or re.split(r"[/\\]", _WORKTREE.sub("", folder).rstrip("/\\"))[-1]


def _is_under_way(turn: Turn) -> bool:
    at = time_of(turn)
    return not turn.ended and bool(at) and datetime.now(UTC) - datetime.fromisoformat(at) < _LONGEST_PAUSE
