"""What this host remembers of its last survey: one for each session, and the latest of all."""

from __future__ import annotations

import time
from collections.abc import Iterable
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
        paths: dict[str, str]  # Every binary looked for, and where it was, if anywhere.
        looked_for: list[str]  # Those of them that the shell cannot provide itself.
        partial: list[str]  # The sections that are known to be incomplete.
        aliases: dict[str, str]  # Other names of skills.
        tools_named_in: list[str]  # The program and the folder.
        hurried: bool  # There was no time to ask the agent program.
        gaps: list[str]
        owed: bool  # The server was unreachable, and has yet to hear of this survey.
        rejected: bool  # The server would not take it, as with a read-only key.


LIFETIME = 24 * 3600
MOST_ASKED = 500


def load(settings: Settings) -> LastSurvey | None:
    """The session's own survey, or else the host's latest."""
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


def if_own_session(settings: Settings, last: LastSurvey | None) -> LastSurvey | None:
    """The survey, if it is this session's."""
    return last if last and settings.session and last["session"] == settings.session else None


def place_of(settings: Settings, last: LastSurvey | None, current: Path) -> tuple[Path, str]:
    """The folder and the program. An agent keeps the skills of the folder it started in, wherever it wanders."""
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
    """Whether the survey would have listed it, had it been there."""
    from selfmodel_client.capabilities import SECTIONS, need_key, split_need

    kind = split_need(need)[0]
    if kind == "binary":
        return need_key(need) in {need_key(f"binary:{name}") for name in last["looked_for"]}
    return any(SECTIONS[section] == kind and section not in last["partial"] for section in last["sections"])


def listed_name(last: LastSurvey | None, need: str) -> str:
    """The need as the survey has it. A skill may be named by its folder too."""
    from selfmodel_client.capabilities import by_key, need_key

    key = need_key(need)
    name = last["aliases"].get(key.removeprefix("skill:")) if last and key not in by_key(last["sections"]) else None
    return f"skill:{name}" if name else need


def _path(settings: Settings, session: str) -> Path:
    return settings.host_dir / "surveys" / f"{digest(session) if session else 'latest'}.json"


def watch_binaries(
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
