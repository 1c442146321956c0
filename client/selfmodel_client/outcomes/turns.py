"""Recording outcomes automatically: in each turn of an agent, the last watched command of each domain counts."""

import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from selfmodel_client.outcomes import failures
from selfmodel_client.outcomes.recording import checked_domain, record_outcome
from selfmodel_client.settings import Settings, digest
from selfmodel_client.shell import NOT_FOUND_STATUS, Step, ends_with_shell_error, steps_of
from selfmodel_client.storage import forget_old_states, locked, read_state, write_state
from selfmodel_client.text import TEXT_LENGTH, read_text, shorten_middle
from selfmodel_client.transport.connection import Connection

FILE_NAME = ".selfmodel.toml"
_STOPPED = (130, 137, 143)  # Ctrl-C or a time limit gives these statuses, which say nothing about the work.
_EXITS = {"exit", "return", "exec"}
_STOP_AT_ERRORS = re.compile(r"set .*(?:-[a-z]*e|errexit)")
_PREPARATIONS = {"cd", "pushd", "export", "unset", "set", "source", "."}


class Command(NamedTuple):
    """A command line that an agent's shell ran."""

    id: str
    line: str
    status: int | None  # This is None if the agent gives no status, or the command has not ended.
    output: str


def rules_file(folder: Path) -> Path | None:
    return next((path for each in (folder, *folder.parents) if (path := each / FILE_NAME).is_file()), None)


def read_rules(path: Path) -> dict[str, list[str]]:
    """Return the command patterns of each domain."""
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}.") from None
    rules = {name.lower(): table for name, table in tables.items()}.get("outcomes", None if tables else {})
    if not isinstance(rules, dict):
        raise ValueError(f'{path} needs an [outcomes] table, with lines such as tests = ["pytest*"].')
    rules = {checked_domain(domain): [each] if isinstance(each, str) else each for domain, each in rules.items()}
    for domain, patterns in rules.items():
        if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
            raise ValueError(f'In {path}, “{domain}” must be a list of patterns, such as ["pytest*"].')
    return rules


def note_command(settings: Settings, rules: dict[str, list[str]], command: Command, turn: str, model: str) -> None:
    """Keep the command's result until the turn ends. An unknown result still replaces the domain's earlier result."""
    results = {}
    for domain, patterns in rules.items():
        steps = steps_of(command.line)
        if not any(_matches(step, patterns) for step in steps):
            steps = [Step(command.line.split(), ";")]  # A pattern may spell out a whole line.
        if matching := [step for step in steps if _matches(step, patterns)]:
            results[domain] = {"id": command.id, "turn": turn, "model": model}
            if _status_belongs_to(matching, steps, command):
                results[domain] |= _result(settings, matching[-1], command)
    if results:
        with locked(_folder(settings) / "all"):
            write_state(_path(settings), read_state(_path(settings)) | results)


def end_turn(connection: Connection, turn: str, model: str) -> None:
    settings = connection.settings
    for domain, result in (results := read_state(_path(settings))).items():
        # The command belongs to an earlier turn that never ended.
        was_interrupted = turn and result["turn"] and result["turn"] != turn
        if "failure" in result and not was_interrupted:
            record_outcome(
                connection,
                domain,
                not result["failure"],
                failure_pattern=result["failure"],
                note=result["note"],
                model=result["model"] or model,
                # A hook that is installed for both the user and the project runs twice, so the id must be the same.
                id=f"turn-{digest(settings.host, settings.session, domain, result['id'])}",
            )
    if results:
        _path(settings).unlink(missing_ok=True)
        forget_old_states(_folder(settings))


def _matches(step: Step, patterns: list[str]) -> bool:
    return any(fnmatchcase(" ".join(step.words), pattern) for pattern in patterns)


def _status_belongs_to(matching: list[Step], steps: list[Step], command: Command) -> bool:
    """Say whether the line's exit status is that of the last matching step. After `pytest | tail` it is not."""
    at = max(index for index, step in enumerate(steps) if step is matching[-1])
    start = max((index + 1 for index, step in enumerate(steps[:at]) if step.then in (";", "&")), default=0)
    before, operators = steps[start:at], [step.then for step in steps[at:]]
    if command.status is None or command.status in _STOPPED or any(step.then == "||" for step in before):
        return False
    if any(step.words[0] in _EXITS for step in steps[:at]):
        return False
    if command.status == 0:
        return operators[-1] == ";" and operators[0] != "|" and set(operators[:-1]) <= {"&&", "|"}
    stops_at_errors = any(_STOP_AT_ERRORS.match(" ".join(step.words)) for step in steps[:at])
    could_end_it = steps[:at] if stops_at_errors else [step for step in before if step.then == "&&"]
    others = [step for step in could_end_it if step not in matching]
    if command.status != NOT_FOUND_STATUS and ends_with_shell_error(command.output):
        return False
    return operators == [";"] and all(step.words[0] in _PREPARATIONS for step in others)


def _result(settings: Settings, step: Step, command: Command) -> dict[str, str]:
    if not command.status:
        return {"failure": "", "note": ""}
    failure = failures.of_command(Path(step.words[0]).name, command.status, command.output, "", settings.key)
    return {"failure": failure.pattern, "note": shorten_middle(failure.note, TEXT_LENGTH)}


def _folder(settings: Settings) -> Path:
    return settings.host_dir / "turns"


def _path(settings: Settings) -> Path:
    return _folder(settings) / f"{digest(settings.session)}.json"
