"""What each of the everyday commands does, and the status it exits with."""

from argparse import Namespace
from pathlib import Path

from selfmodel_client.integrations import agents_file
from selfmodel_client.inventory import searching
from selfmodel_client.inventory.checking import check
from selfmodel_client.inventory.gap_commands import log_gap, resolve_gap
from selfmodel_client.inventory.probing import Patience
from selfmodel_client.inventory.summary import summarise
from selfmodel_client.inventory.survey import Surveyed, run_survey
from selfmodel_client.outcomes.recording import grouping, record_outcome
from selfmodel_client.outcomes.running import run_and_record
from selfmodel_client.prompts.fetching import domain_names, fetch_block
from selfmodel_client.shared.text import clean, counted, one_line
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection
from selfmodel_client.transport.delivery import Delivery, Receipt, Report
from selfmodel_client.transport.errors import Unreachable

DONE, FAILED, CANNOT_TELL = 0, 1, 3


def survey(connection: Connection, options: Namespace) -> int:
    result = run_survey(
        connection, Path.cwd(), tools=options.tool, skill_dirs=options.skills_dir, added=options.binary or ()
    )
    return _report(connection, result)


def tools(connection: Connection, options: Namespace) -> int:
    return _report(connection, run_survey(connection, Path.cwd(), tools=options.names, patience=Patience.NONE))


def _report(connection: Connection, result: Surveyed) -> int:
    print(summarise(result))
    if result.problem:
        connection.warn(f"{result.problem} The survey is saved on this host only.")
    return DONE if result.problem is None or isinstance(result.problem, Unreachable) else FAILED


def can(connection: Connection, options: Namespace) -> int:
    verdict = check(connection, options.needs)
    print(verdict)
    return {True: DONE, False: FAILED, None: CANNOT_TELL}[verdict.can]


def search(connection: Connection, options: Namespace) -> int:
    print("\n".join(searching.search(connection, " ".join(options.words))) or "Nothing matches.")
    return DONE


def gap(connection: Connection, options: Namespace) -> int:
    return _acknowledge(log_gap(connection, options.what, options.why), f"Logged the gap {options.what}")


def resolve(connection: Connection, options: Namespace) -> int:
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
        voided=options.voided,
        belongs_to=_grouping(options),
    )
    return _acknowledge(receipt, f"Recorded a {'success' if success else 'failure'} in {options.domain}")


def run(connection: Connection, options: Namespace) -> int:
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
    block = fetch_block(connection, room, brief=options.brief, focus=options.focus)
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
    waiting, refused = outbox.queued(settings), outbox.set_aside(settings)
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
