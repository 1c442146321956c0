"""This host's open gaps as last known, so that `can` respects them while the server is unreachable."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, TypedDict

from selfmodel_client.capabilities import need_key
from selfmodel_client.settings import Settings
from selfmodel_client.shared.text import fold
from selfmodel_client.storage import locked, read_state, write_state


class KnownGap(TypedDict):
    what: str
    why: str
    day: str


def load(settings: Settings) -> dict[str, KnownGap]:
    """By the key of the capability that each one blocks."""
    return read_state(settings.host_dir / "open-gaps.json")


def add(settings: Settings, what: str, why: str) -> None:
    with suppress(OSError), _editing(settings) as gaps:  # Only a copy: the report itself must go on.
        gaps[need_key(what)] = KnownGap(what=what, why=why, day=_today())


def close(settings: Settings, names: Iterable[str]) -> None:
    with _editing(settings) as gaps:
        for name in names:
            for key in [key for key, gap in gaps.items() if key == need_key(name) or fold(gap["what"]) == fold(name)]:
                del gaps[key]


def keyed(from_server: Iterable[Mapping[str, Any]]) -> dict[str, Mapping[str, Any]]:
    return {need_key(gap.get("capability") or gap["what"]): gap for gap in from_server}


def replace(settings: Settings, from_server: Iterable[Mapping[str, Any]]) -> None:
    with _editing(settings) as gaps:
        days = {key: gap["day"] for key, gap in gaps.items()}
        gaps.clear()
        for key, gap in keyed(from_server).items():
            gaps[key] = KnownGap(what=gap["what"], why=gap["why"], day=days.get(key, _today()))


@contextmanager
def _editing(settings: Settings) -> Iterator[dict[str, KnownGap]]:
    path = settings.host_dir / "open-gaps.json"
    with locked(path):
        gaps = load(settings)
        yield gaps
        write_state(path, gaps)


def _today() -> str:
    return datetime.now().astimezone().date().isoformat()
