"""Learning from an agent's shell commands: a turn gives outcomes, and a missing program is a gap."""

import time
import uuid
from collections import defaultdict
from collections.abc import Container, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from selfmodel_client.agent_folders import root_of
from selfmodel_client.capabilities import NOT_FOUND
from selfmodel_client.checks.commands import Command
from selfmodel_client.integrations.installing import integration
from selfmodel_client.inventory import last_survey
from selfmodel_client.inventory.gap_reports import automatic_gap_report, queue_gap
from selfmodel_client.masking import mask
from selfmodel_client.outcomes.turns import report_of, results_of
from selfmodel_client.projects import project_of, rules_of
from selfmodel_client.settings import Settings, digest
from selfmodel_client.shell import missing_programs
from selfmodel_client.storage import forget_old_states, locked, read_state, write_state
from selfmodel_client.transcripts.finding import format_of
from selfmodel_client.transcripts.sessions import Session
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection

MOST_PER_COMMAND = 5
_NOTED_OUTPUT = 30_000
_LATE_EVENT_SECONDS = 0.5


def after_command(connection: Connection, event: dict[str, Any]) -> str:
    """Log the command's missing programs, and note it if there is no transcript. Return the text to tell the agent."""
    settings = connection.settings
    if (command := integration(settings.program).command_of(event)) is None:
        return ""
    if not Path(event.get("transcript_path") or "").is_file():
        _note(settings, command._replace(id=command.id or uuid.uuid4().hex), event)
    if not (names := _queue_gaps(settings, [command])):
        return ""
    _flush(connection)
    return f"Selfmodel logged a capability gap: the shell on this host cannot find {', '.join(names)}."


def after_turn(connection: Connection, event: dict[str, Any], folder: Path) -> None:
    """Record the turn, with any since the last that ended unheard."""
    settings, path = connection.settings, _path(connection.settings, "turns")
    state = read_state(path)
    session = _transcript(settings.program, event) or _noted(settings, event, state.get("prompt", ""))
    turns = {turn.key: turn for turn in session.turns}
    # The earlier turns of a session that is new to the hook are history, which only `learn --send` records.
    done = state.get("turns", [key for key in list(turns)[:-1] if not turns[key].interrupted])
    new = {key: turns[key] for key in turns.keys() - done}
    if not event.get("ran_elsewhere", settings.program == "openclaw"):  # It may run commands in a sandbox or on a node.
        _queue_gaps(settings, [call.command for turn in new.values() for call in turn.calls if call.command])
    if any(turn.calls for turn in new.values()):
        _queue_outcomes(connection, session, new, Path(session.folder or folder))
    write_state(path, {"turns": [*done, *new], "prompt": _turn_of(event)})
    forget_old_states(path.parent)
    _path(settings, "commands").unlink(missing_ok=True)
    _flush(connection)


def _queue_outcomes(connection: Connection, session: Session, keys: Container[str], folder: Path) -> None:
    settings, project = connection.settings, project_of(folder)
    try:
        rules = rules_of(folder)
    except (OSError, ValueError) as error:
        connection.warn(f"No outcome is recorded for this turn: {error}")
        return
    for result in results_of(session, rules, str(root_of(folder) or folder)):
        if result.turn in keys and result.is_reported:
            dated = result._replace(at=result.at or datetime.now(UTC).isoformat())
            outbox.enqueue(settings, "outcome", report_of(dated, project, settings.host, settings.key))


def _transcript(program: str, event: dict[str, Any]) -> Session | None:
    sessions: Iterable[Session] = ()
    if program == "openclaw" and (id := event.get("session_id")):
        from selfmodel_client.transcripts import openclaw

        databases = [path for path in openclaw.files() if path.name == openclaw.DATABASE]
        sessions = (each for path in databases for each in openclaw.read(path, id, event.get("notices", ())))
    elif (path := Path(event.get("transcript_path") or "")).is_file():
        sessions = format_of(program).read(path)
    elif event.get("transcript_path"):
        time.sleep(_LATE_EVENT_SECONDS)  # The agent does not wait for the hook that notes a command's success.
    return next((session for session in sessions if session.turns), None)


def _note(settings: Settings, command: Command, event: dict[str, Any]) -> None:
    output = mask(command.output, settings.key)[-_NOTED_OUTPUT:]
    noted = command._replace(line=mask(command.line, settings.key), output=output)
    with locked((path := _path(settings, "commands")).with_name("all")):
        earlier = read_state(path).get("commands", [])
        write_state(path, {"commands": [*earlier, [_turn_of(event), str(event.get("model") or ""), *noted]]})
        forget_old_states(path.parent)


def _noted(settings: Settings, event: dict[str, Any], recorded: str) -> Session:
    """Return the turns as their events told them. `recorded` is the last turn that was heard to end."""
    session, current = Session(settings.session), _turn_of(event)
    turns: dict[str, list[Any]] = defaultdict(list)
    for turn, *noted in read_state(_path(settings, "commands")).get("commands", []):
        turns[current and (turn or current)].append(noted)
    if current and recorded != current:
        turns.pop(recorded, None)  # These events came after their turn's end.
    for turn, commands in turns.items():
        for model, id, line, status, output, cut in commands:
            session.call(key := f"{settings.session} {id}", "", line)
            session.result(key, "", status, output, cut=cut)
            session.reply("", "", model or str(event.get("model") or ""), 0)
        session.end(interrupted=turn != current)
    return session


def _turn_of(event: dict[str, Any]) -> str:
    return str(event.get("prompt_id") or event.get("turn_id") or "")


def _queue_gaps(settings: Settings, commands: Iterable[Command]) -> list[str]:
    """Queue a gap for each program that the commands could not find, and return their names."""
    gaps = {
        # The hook can hear of a command twice: from its event, and from the transcript.
        f"hook-{digest(settings.host, settings.session, command.line, name)}": name
        for command in commands
        for name in missing_programs(command.line, command.status, command.output)[:MOST_PER_COMMAND]
    }
    for report_id, name in gaps.items():
        queue_gap(settings, automatic_gap_report(settings, f"binary:{name}", NOT_FOUND, id=report_id))
    if gaps:  # A later survey then closes the gap once the program is installed.
        last_survey.watch_binaries(settings, asked=gaps.values())
    return list(gaps.values())


def _flush(connection: Connection) -> None:
    if problem := outbox.Flush(connection).run().problem:
        connection.warn(f"{problem} The report is queued.")


def _path(settings: Settings, kind: str) -> Path:
    return settings.host_dir / kind / f"{digest(settings.session)}.json"
