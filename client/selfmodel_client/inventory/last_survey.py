"""What this host remembers of its last survey: one for each session, and the latest of all."""

from __future__ import annotations

import time
from pathlib import Path

from selfmodel_client.inventory.probes import skill_folders
from selfmodel_client.settings import Settings, digest
from selfmodel_client.storage import read_state, write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from selfmodel_client.capabilities import Sections

    class LastSurvey(TypedDict):
        at: float
        session: str
        folder: str
        skill_dirs: list[str]
        skills_stamp: str
        sections: Sections
        paths: dict[str, str]  # Every binary looked for, and where it was, if anywhere.
        gaps: list[str]
        owed: bool  # The server was unreachable, and has yet to hear of this survey.
        rejected: bool  # The server would not take it, as with a read-only key.


LIFETIME = 24 * 3600
SESSIONS_KEPT = 200


def load(settings: Settings) -> LastSurvey | None:
    """The session's own survey, or else the host's latest."""
    for session in (settings.session, ""):
        if state := read_state(_path(settings, session)):
            return state  # type: ignore[return-value]
    return None


def save(settings: Settings, survey: LastSurvey) -> None:
    for session in {settings.session, ""}:
        write_state(_path(settings, session), survey)
    _forget_old_sessions(_path(settings, "").parent)


def working_folder(settings: Settings, last: LastSurvey | None, current: Path) -> Path:
    """An agent keeps the skills of the folder it started in, wherever it wanders."""
    return Path(last["folder"]) if last and settings.session and last["session"] == settings.session else current


def is_outdated(settings: Settings, last: LastSurvey, current: Path) -> bool:
    if time.time() - last["at"] > LIFETIME or (settings.session and last["session"] != settings.session):
        return True
    found = skill_folders.find(working_folder(settings, last, current), last["skill_dirs"])
    return skill_folders.stamp(found) != last["skills_stamp"]


def _path(settings: Settings, session: str) -> Path:
    return settings.host_dir / "surveys" / f"{digest(session) if session else 'latest'}.json"


def _forget_old_sessions(folder: Path) -> None:
    try:
        for path in sorted(folder.glob("*.json"), key=lambda path: path.stat().st_mtime)[:-SESSIONS_KEPT]:
            path.unlink()
    except FileNotFoundError:
        return  # Another process is at it.
