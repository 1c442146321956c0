"""Logging and resolving gaps."""

from selfmodel_client.capabilities import binaries_among
from selfmodel_client.inventory import gap_file, gap_reports, last_survey
from selfmodel_client.inventory.gap_reports import gap_report
from selfmodel_client.inventory.probing import AskAgent
from selfmodel_client.inventory.survey import survey_again
from selfmodel_client.masking import safe_line
from selfmodel_client.text import NAME_LENGTH, TEXT_LENGTH, checked_name
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection
from selfmodel_client.transport.delivery import Receipt, deliver, send_queued


def log_gap(connection: Connection, what: str, why: str) -> Receipt:
    settings = connection.settings
    what = checked_name(safe_line(what, NAME_LENGTH, settings.key), "gap's WHAT")
    why = checked_name(safe_line(why, TEXT_LENGTH, settings.key), "gap's WHY", TEXT_LENGTH)
    what = last_survey.listed_name(last_survey.load(settings), what)
    _survey_if_unseen(connection, what)
    try:
        queued = gap_file.append(connection, what, why)
    except OSError as error:
        connection.warn(f"Cannot write {gap_file.FILE_NAME}: {error}")
        return deliver(connection, "gap", gap_report(settings, what, why))
    return send_queued(connection, queued)


def resolve_gap(connection: Connection, what: str) -> bool:
    """Close the gap. Return False if it was closed already."""
    what = last_survey.listed_name(last_survey.load(connection.settings), checked_name(what, "gap's WHAT", TEXT_LENGTH))
    gap_file.queue_new_lines(connection)
    outbox.Flush(connection).run()  # The gap's own report may still be queued.
    body = {"host": connection.settings.host, "what": what}
    resolved = connection.post("inventory/gaps/resolve", body, expect="resolved")["resolved"]
    gap_reports.close_open_gaps(connection.settings, [what])
    return bool(resolved)


def _survey_if_unseen(connection: Connection, what: str) -> None:
    """Survey a binary that no survey has looked for, so that a later survey can tell when it has been repaired."""
    last = last_survey.load(connection.settings)
    if last and (unseen := [name for name in binaries_among([what]) if name not in last["paths"]]):
        survey_again(connection, AskAgent.NEVER, asked=unseen)
