"""What each command does, and the status that it exits with. A command imports the slow modules that only it needs."""

import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfmodel_client.integrations import agents_file
from selfmodel_client.outcomes.recording import grouping, record_outcome, usage
from selfmodel_client.projects import project_of
from selfmodel_client.prompt_block import domain_names, fetch_block
from selfmodel_client.shared.text import clean, counted, one_line
from selfmodel_client.text import checked_name
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection, Unreachable
from selfmodel_client.transport.delivery import Delivery, Receipt, Report

if TYPE_CHECKING:
    from selfmodel_client.inventory.survey import SurveyResult

DONE, FAILED, CANNOT_TELL = 0, 1, 3
MAX_FILE = 50 * 1024 * 1024
_UPLOAD_SECONDS, _ANSWER_SECONDS = 300, 60
_OUTAGE_SECONDS = 120  # An import outlives a restart of the server, so the client waits through a restart.
_IMPORT_FLAGS = [
    "run",
    "domain",
    "column",
    "value",
    "add",
    "rows",
    "label",
    "pass_mark",
    "encoding",
    "sheet",
    "link",
    "amend",
    "time_zone",
    "day_first",
    "dry_run",
]


def learn(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.learning.history import History
    from selfmodel_client.learning.learn import learn
    from selfmodel_client.learning.places import Choice

    if options.all and options.project and not options.paths:
        raise ValueError("Give either --all or --project.")
    here = None if options.all or options.paths else project_of(Path.cwd())
    choice = Choice(checked_name(options.project, "project") if options.project else here, bool(options.paths))
    history = History(list(map(Path, options.paths)), choice)
    return DONE if learn(connection, history, as_json=options.json, send=options.send) else FAILED


def survey(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.inventory.survey import run_survey

    result = run_survey(
        connection, Path.cwd(), tools=options.tool, skill_dirs=options.skills_dir, added=options.binary or ()
    )
    return _print_survey(connection, result)


def tools(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.inventory.probing import AskAgent
    from selfmodel_client.inventory.survey import run_survey

    return _print_survey(connection, run_survey(connection, Path.cwd(), tools=options.names, ask_agent=AskAgent.NEVER))


def _print_survey(connection: Connection, result: "SurveyResult") -> int:
    from selfmodel_client.inventory.survey import summarise

    print(summarise(result))
    if result.problem:
        connection.warn(f"{result.problem} The survey is saved on this host only.")
    return DONE if result.problem is None or isinstance(result.problem, Unreachable) else FAILED


def can(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.inventory.queries import check

    answer = check(connection, options.needs)
    print(answer)
    return {True: DONE, False: FAILED, None: CANNOT_TELL}[answer.can]


def search(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.inventory.queries import search_capabilities

    print("\n".join(search_capabilities(connection, " ".join(options.words))) or "Nothing matches.")
    return DONE


def gap(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.inventory.gap_commands import log_gap

    return _acknowledge(log_gap(connection, options.what, options.why), f"Logged the gap {options.what}")


def resolve(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.inventory.gap_commands import resolve_gap

    resolved = resolve_gap(connection, options.what)
    print(one_line(f"Resolved {options.what}" if resolved else f"{options.what} was closed already"))
    return DONE


def record(connection: Connection, options: Namespace) -> int:
    success = options.ok is not None
    receipt = record_outcome(
        connection,
        options.domain,
        success,
        failure_pattern=options.fail,
        strategy=options.ok,
        note=options.note,
        model=options.model,
        missing=options.missing,
        id=options.id,
        amend=options.amend,
        voided=options.voided,
        used=usage(options.seconds, options.tokens, options.cost),
        belongs_to=_grouping(options),
    )
    verdict = f"a {'success' if success else 'failure'} in {options.domain}"
    return _acknowledge(receipt, f"Recorded {verdict}" + f" as the verdict on {options.id}" * options.amend)


def run(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.outcomes.running import run_and_record

    if not options.command:
        raise ValueError("Give the command after two dashes: selfmodel run DOMAIN -- COMMAND...")
    return run_and_record(connection, options.domain, options.command, options.model, _grouping(options))


def _grouping(options: Namespace) -> Report:
    if not all("=" in pair for pair in options.label):
        raise ValueError("Give each --label as NAME=VALUE.")
    return grouping(options.task, options.run, dict(pair.split("=", 1) for pair in options.label), options.url)


def context(connection: Connection, options: Namespace) -> int:
    file, limit = Path(options.write) if options.write else None, options.max_chars
    if limit is not None and limit < 1:
        raise ValueError("--max-chars must be 1 or more.")
    room = limit or (agents_file.room_for_block(file) if file else None)
    block = fetch_block(connection, room, brief=options.brief, focus=options.focus, project=options.project)
    if block.problem:
        connection.warn(block.explanation())
    if block.text is not None and file:
        agents_file.write_block(file, block.text, connection.warn)
    elif block.text:
        print(clean(block.text))
    if block.problem and not isinstance(block.problem, Unreachable):
        return FAILED
    return CANNOT_TELL if block.text is None else DONE


def domains(connection: Connection, options: Namespace) -> int:
    for name in domain_names(connection):
        print(one_line(name))
    return DONE


def flush(connection: Connection, options: Namespace) -> int:
    settings = connection.settings
    result = outbox.Flush(connection).run(budget=float("inf"))
    waiting, refused = outbox.queued(settings), outbox.refused_reports(settings)
    print(f"Sent {counted(result.sent, 'report')}; {len(waiting)} still queued.")
    if result.problem:
        connection.warn(str(result.problem))
    if refused:
        print(f"Set aside: {counted(len(refused), 'refused report')} in {refused[0].parent}")
    for folder in outbox.queues_of_other_servers(settings):
        print(f"Queued for another URL or key: {folder} (to send here, move to {settings.server_dir / 'queue'})")
    return FAILED if waiting else DONE


def _acknowledge(receipt: Receipt, message: str) -> int:
    if receipt.delivery is Delivery.SENT:
        print(one_line(message))
    return DONE if receipt.is_safe else FAILED


def hook(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.integrations.hook import main

    return main([options.agent])


def mcp(connection: Connection, options: Namespace) -> int:
    if find_spec("mcp") is None:
        connection.warn("The MCP server needs an extra: pip install './client[mcp]'")
        return FAILED
    from selfmodel_client.integrations.mcp_server import build_server

    build_server().run()
    return DONE


def install(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.integrations import installing

    if not _edit(options, wanted=True):
        print("Already installed; nothing to change.")
    elif not options.dry_run:
        needs_no_consent = options.user and options.target == "claude-code"
        steps = [] if needs_no_consent else [installing.integration(options.target).CONSENT]
        print(*steps, "`selfmodel doctor` checks every link.", sep="\n")
    if not (connection.settings.url and connection.settings.key):
        print("Set SELFMODEL_URL and SELFMODEL_KEY in the environment that starts the agent.")
    return DONE


def uninstall(connection: Connection, options: Namespace) -> int:
    if not _edit(options, wanted=False):
        print(f"Not installed for this {'user' if options.user else 'folder'}; nothing to change.")
    return DONE


def doctor(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.integrations.doctor import examine

    links = examine(connection)
    for link in links:
        print(f"{'BROKEN' if link.state == 'broken' else link.state:8} {link.name:12} {one_line(link.detail)}")
    return FAILED if any(link.state == "broken" for link in links) else DONE


def _edit(options: Namespace, *, wanted: bool) -> bool:
    """Make or show the edits of an install or uninstall. Return whether there was anything to change."""
    from selfmodel_client.integrations import installing

    edits = installing.changes(options.target, for_user=options.user, wanted=wanted)
    for edit in edits:
        if options.dry_run:
            print(edit.diff())
        else:
            edit.apply()
            print(f"{'Wrote' if edit.after else 'Removed'} {edit.path}")
    return bool(edits)


def import_(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.cli.uploads import upload_of
    from selfmodel_client.shared.packing import name_for

    paths = list(map(Path, options.files))
    name = name_for([path.absolute().name for path in paths])
    content = upload_of(paths, MAX_FILE)
    if len(content) > MAX_FILE:
        connection.warn(f"{name} is over {MAX_FILE // 1024**2} MB. On the server, import_outcomes takes any size.")
        return FAILED
    connection.time_limit = _UPLOAD_SECONDS
    status = connection.upload("imports", _given(options, _IMPORT_FLAGS) | {"name": name}, content, expect="ended")
    connection.time_limit = _ANSWER_SECONDS
    status = _wait_for_import(connection, status)
    for notice in status["notices"]:
        connection.warn(notice)
    (print if status["ok"] else connection.warn)(clean(status["text"]))
    return DONE if status["ok"] else FAILED


def _wait_for_import(connection: Connection, status: dict[str, Any]) -> dict[str, Any]:
    pause, heard = 0.05, time.monotonic()
    while not status["ended"]:
        time.sleep(pause := min(1.5 * pause, 1))
        try:
            connection.end_pause()
            status, heard = connection.get(f"imports/{status['importId']}", {}, expect="ended"), time.monotonic()
        except Unreachable as error:
            if time.monotonic() - heard > _OUTAGE_SECONDS:
                raise Unreachable(f"{error} It has the file, and will finish the import when it is back.") from None
    return status


def gate(connection: Connection, options: Namespace) -> int:
    if options.min_rate is not None and not 0 <= options.min_rate <= 1:
        raise ValueError("--min-rate must be from 0 to 1, such as 0.9.")
    query = _given(options, ["run", "against", "min_rate", "domain"])
    # An unset variable in a build's script must not quietly change what is checked.
    if blank := [name for name, value in query.items() if not str(value).strip()]:
        raise ValueError(f"--{blank[0]} must not be blank.")
    connection.time_limit = _ANSWER_SECONDS
    reply = connection.get("runs/gate", query, expect="answer")
    print(clean(reply["text"]))
    return {"passes": DONE, "fails": FAILED}.get(reply["answer"], CANNOT_TELL)


def _given(options: Namespace, names: list[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}
