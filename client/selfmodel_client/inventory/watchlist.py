"""Binaries that surveys look for besides the defaults: those added, asked about, or shared by another host."""

from collections.abc import Iterable

from selfmodel_client.settings import Settings
from selfmodel_client.storage import locked, read_state, write_state

MOST_ASKED = 500


def remember(
    settings: Settings, *, added: Iterable[str] = (), asked: Iterable[str] = (), shared: Iterable[str] = ()
) -> dict[str, list[str]]:
    """The `added` may be run for their version. The rest are only looked up."""
    path = settings.directory / "watchlist" / "binaries.json"
    with locked(path):
        before = read_state(path)
        after = {
            "added": list(dict.fromkeys([*before.get("added", []), *added])),
            "asked": list(dict.fromkeys([*before.get("asked", []), *asked]))[-MOST_ASKED:],
            "shared": list(dict.fromkeys([*before.get("shared", []), *shared]))[-MOST_ASKED:],
        }
        if after != before:
            write_state(path, after)
    return after
