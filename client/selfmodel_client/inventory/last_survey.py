"""What this host remembers between surveys: each session's last survey, and the binaries to look for."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from selfmodel_client.inventory.probes import skill_folders
from selfmodel_client.settings import Settings, digest
from selfmodel_client.storage import forget_old_states, locked, read_state, write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from selfmodel_client.capabilities import Sections

    class LastSurvey(TypedDict):
        at: float
        session: str
        folder: str
        program: str
        workspace: str
        skill_dirs: list[str]
        skills_stamp: str
        sections: Sections
        paths: dict[str, str]  # Each binary that was looked for has its path, or "" if it is absent.
        looked_for: list[str]  # This leaves out absent binaries that the shell may provide itself.
        partial: list[str]  # These sections are known to be incomplete.
        aliases: dict[str, str]  # This maps a skill's other name to its listed name.
        tools_named_in: list[str]  # The tools were named by this program in this folder.
        hurried: bool  # There was no time to ask the agent program.
        gaps: list[str]
        owed: bool  # The server was unreachable, and has yet to hear of this survey.
        rejected: bool  # The server refused this survey, as it does with a read-only key.


LIFETIME = 24 * 3600
MOST_ASKED = 500
_LONGEST_SURVEY = 20


def load(settings: Settings) -> LastSurvey | None:
    """Return the session's own survey, or else the host's latest."""
    for session in (settings.session, ""):
        if state := read_state(_path(settings, session)):
            since_release_1 = {"program": "", "workspace": "", "partial": [], "aliases": {}, "hurried": False}
            since_release_1 |= {"looked_for": list(state.get("paths", ())), "tools_named_in": ["", state.get("folder")]}
            return since_release_1 | state  # type: ignore[return-value]
    return None


def save(settings: Settings, survey: LastSurvey) -> None:
    for session in {settings.session, ""}:
        write_state(_path(settings, session), survey)
    forget_old_states(_path(settings, "").parent)


def background_marker(settings: Settings) -> Path:
    """Return the file that exists while the session's first survey runs in the background."""
    return settings.host_dir / "surveying" / f"{digest(settings.session)}.json"


def is_under_way(settings: Settings) -> bool:
    with suppress(OSError):
        return abs(time.time() - background_marker(settings).stat().st_mtime) < _LONGEST_SURVEY
    return False


def wait_for_background(settings: Settings) -> None:
    while is_under_way(settings):
        time.sleep(0.02)


def if_own_session(settings: Settings, last: LastSurvey | None) -> LastSurvey | None:
    """Return the survey if this session took it, or else None."""
    return last if last and settings.session and last["session"] == settings.session else None


def place_of(settings: Settings, last: LastSurvey | None, current: Path) -> tuple[Path, str]:
    """Return the folder and the program to survey for. A session keeps the folder that it started in."""
    last = if_own_session(settings, last)
    return (Path(last["folder"]), settings.program or last["program"]) if last else (current, settings.program)


def is_outdated(settings: Settings, last: LastSurvey, current: Path) -> bool:
    folder, program = place_of(settings, last, current)
    if abs(time.time() - last["at"]) > LIFETIME or program != last["program"]:
        return True
    if settings.session and not if_own_session(settings, last):
        return True
    found = skill_folders.find(folder, last["skill_dirs"], program)
    return skill_folders.fingerprint(found, skill_folders.settings_files(folder, program)) != last["skills_stamp"]


def covers(last: LastSurvey, need: str) -> bool:
    """Say whether the survey looked for the need, so that its absence means something."""
    from selfmodel_client.capabilities import SECTIONS, need_key, split_need

    kind = split_need(need)[0]
    if kind == "binary":
        return need_key(need) in {need_key(f"binary:{name}") for name in last["looked_for"]}
    return any(SECTIONS[section] == kind and section not in last["partial"] for section in last["sections"])


def listed_name(last: LastSurvey | None, need: str) -> str:
    """Return the need under the name that the survey lists, since a skill may also be named by its folder."""
    from selfmodel_client.capabilities import by_key, need_key

    key = need_key(need)
    name = last["aliases"].get(key.removeprefix("skill:")) if last and key not in by_key(last["sections"]) else None
    return f"skill:{name}" if name else need


def _path(settings: Settings, session: str) -> Path:
    return settings.host_dir / "surveys" / f"{digest(session) if session else 'latest'}.json"


def watch_binaries(
    settings: Settings, *, added: Iterable[str] = (), asked: Iterable[str] = (), shared: Iterable[str] = ()
) -> dict[str, list[str]]:
    """Add names for surveys to look for, and return all such names.

    The user named the `added` binaries, so a survey may run them. Those `asked` about, or `shared` by the agent's other
    hosts, are only looked up on PATH.
    """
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
