"""Going through transcripts on all cores, and counting each turn once."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from selfmodel_client.learning.places import Choice, Place
from selfmodel_client.outcomes.turns import Result, results_of
from selfmodel_client.transcripts.finding import find, format_of, origin_of
from selfmodel_client.transcripts.sessions import Session, Turn

_LONGEST_PAUSE = timedelta(minutes=30)
_FILES_FOR_A_PROCESS, _MOST_PROCESSES = 50, 4
_FILES_AT_ONCE = 400  # Reading gets no further ahead than this, so that memory stays flat while a server is slow.


class Work(NamedTuple):
    """What one session did."""

    program: str
    place: Place
    session: str
    turns: dict[str, str]  # Each turn's key, and its time.
    results: list[Result]


class LeftOut:
    def __init__(self) -> None:
        self.unread: list[tuple[Path, str]] = []  # Each file, and why.
        self.broken_lines = self.under_way = self.elsewhere = 0


class History:
    def __init__(self, paths: Sequence[Path], choice: Choice) -> None:
        self.files, self.choice, self.left_out = find(paths), choice, LeftOut()
        self._unjudged: dict[tuple[str, str], int] = {}  # By turn and domain, the mistakes that no outcome has taken.

    @property
    def uncounted_mistakes(self) -> int:
        return sum(self._unjudged.values())

    def read(self, progress: Callable[[int, int], None] = lambda done, total: None) -> Iterator[Work]:
        seen: set[int] = set()
        for number, (works, left_out) in enumerate(_readings(self.files, self.choice)):
            progress(number, len(self.files))
            for name, value in vars(left_out).items():
                vars(self.left_out)[name] += value
            for work in works:
                self._note_unjudged(work.results)
                # A resumed session repeats earlier turns.
                if turns := {key: at for key, at in work.turns.items() if hash(key) not in seen}:
                    seen.update(map(hash, turns))
                    yield work._replace(turns=turns, results=[each for each in work.results if each.turn in turns])

    def _note_unjudged(self, results: Sequence[Result]) -> None:
        judged_later: set[str] = set()
        for result in reversed(results):
            if result.success is not None:
                judged_later.add(result.domain)
            elif result.mistakes:
                key = result.turn, result.domain  # The outcome may be in another file, which resumes the session.
                self._unjudged[key] = (
                    0 if result.domain in judged_later else self._unjudged.get(key, len(result.mistakes))
                )


def _readings(files: Sequence[Path], choice: Choice) -> Iterator[tuple[list[Work], LeftOut]]:
    processes = min(len(files) // _FILES_FOR_A_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES)
    if processes < 2:
        yield from map(partial(_read, choice), files)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(processes, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)) as pool:
        for start in range(0, len(files), _FILES_AT_ONCE):
            yield from pool.map(partial(_read, choice), files[start : start + _FILES_AT_ONCE], chunksize=8)


def _read(choice: Choice, path: Path) -> tuple[list[Work], LeftOut]:
    works, left_out = list[Work](), LeftOut()
    try:
        if (origin := origin_of(path)) is None:
            return works, left_out
        if origin.folder and not choice.wants(origin.folder, origin.remote):
            left_out.elsewhere += 1
            return works, left_out
        for session in format_of(origin.program).read(path):
            folder = origin.folder or session.folder
            if session.broken_lines and not session.turns:
                raise ValueError("its lines are not in a form that this version knows")
            if session.turns and choice.wants(folder, origin.remote):
                works.append(_work(origin.program, session, choice.place(folder, origin.remote), left_out))
            else:
                left_out.elsewhere += bool(session.turns)
    except (OSError, ValueError) as error:
        left_out.unread.append((path, str(getattr(error, "strerror", None) or error).removesuffix(".")))
    return works, left_out


def _work(program: str, session: Session, place: Place, left_out: LeftOut) -> Work:
    left_out.broken_lines += session.broken_lines
    if _is_under_way(session.turns[-1]):
        left_out.under_way += 1
        session.turns.pop()
    times = {turn.key: turn.time for turn in session.turns}
    return Work(program, place, session.id, times, list(results_of(session, place.rules, place.root)))


def _is_under_way(turn: Turn) -> bool:
    return not turn.ended and bool(turn.time) and datetime.now(UTC) - datetime.fromisoformat(turn.time) < _LONGEST_PAUSE
