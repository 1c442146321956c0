"""When the hook surveys the host. A session's first survey runs in a process of its own, so the agent need not wait."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from pathlib import Path

from selfmodel_client.inventory import last_survey
from selfmodel_client.settings import Settings
from selfmodel_client.storage import write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from selfmodel_client.transport.connection import Connection

EVENT = "SelfmodelSurvey"  # The hook sends this event to itself.


def start(connection: Connection, folder: Path) -> None:
    import subprocess

    from selfmodel_client import sessions

    settings = connection.settings
    if _has_gained_a_program(settings):  # The block would tell of a gap that the survey is about to close.
        survey(connection, folder, waiting=True)
        return
    sessions.remember_session(settings)
    with suppress(OSError):  # The first prompt then surveys, or says why it cannot.
        write_state(last_survey.background_marker(settings), {})
        # -P keeps the project's own modules from being imported in place of the client's.
        command = [sys.executable, "-P", "-m", "selfmodel_client", "hook", settings.program]
        event = {"hook_event_name": EVENT, "session_id": settings.session, "cwd": str(folder)}
        silent = subprocess.DEVNULL
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True)
        assert child.stdin
        with child.stdin:
            child.stdin.write(json.dumps(event).encode())
        child.returncode = 0  # Nothing waits for the survey, and Popen would warn of that.


def survey(connection: Connection, folder: Path, *, waiting: bool) -> None:
    """If a prompt is `waiting`, slow questions to the agent program are left for the end of the turn."""
    from selfmodel_client import sessions
    from selfmodel_client.inventory.probing import AskAgent
    from selfmodel_client.inventory.survey import survey_again

    sessions.remember_session(connection.settings)
    survey_again(connection, AskAgent.NEVER if waiting else AskAgent.IF_DUE, folder=folder)


def survey_in_background(connection: Connection, folder: Path) -> None:
    from selfmodel_client.inventory.probing import AskAgent
    from selfmodel_client.inventory.survey import run_survey

    try:
        run_survey(connection, folder, ask_agent=AskAgent.IF_DUE, in_background=True)
    finally:
        last_survey.background_marker(connection.settings).unlink(missing_ok=True)


def catch_up(connection: Connection, folder: Path) -> None:
    """Finish surveying at the end of a turn, since a job in CI may end with it."""
    last_survey.wait_for_background(connection.settings)
    if (last := last_survey.load(connection.settings)) and last["hurried"]:
        survey(connection, folder, waiting=False)


def _has_gained_a_program(settings: Settings) -> bool:
    import shutil

    last = last_survey.load(settings)
    lacked = [name for name, path in last["paths"].items() if not path] if last else []
    return any(last and f"binary:{name.casefold()}" in last["gaps"] and shutil.which(name) for name in lacked)
