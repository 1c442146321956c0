"""What a build does with its results: import them, and ask whether it may go on."""

import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from selfmodel_client.cli.commands import CANNOT_TELL, DONE, FAILED
from selfmodel_client.shared.text import clean
from selfmodel_client.transport.connection import Connection
from selfmodel_client.transport.errors import Unreachable

MAX_FILE = 50 * 1024 * 1024
_UPLOAD_SECONDS, _ANSWER_SECONDS = 300, 60
_OUTAGE_SECONDS = 120  # An import outlives a restart of the server, so the wait for it does too.
_IMPORT_FLAGS = [
    "run",
    "domain",
    "column",
    "label",
    "pass_mark",
    "encoding",
    "sheet",
    "time_zone",
    "day_first",
    "dry_run",
]


def import_(connection: Connection, options: Namespace) -> int:
    file = Path(options.file)
    with file.open("rb") as opened:
        content = opened.read(MAX_FILE + 1)
    if len(content) > MAX_FILE:
        connection.warn(f"{file} is over {MAX_FILE // 1024**2} MB. On the server, import_outcomes takes any size.")
        return FAILED
    connection.time_limit = _UPLOAD_SECONDS
    status = connection.upload("imports", _given(options, _IMPORT_FLAGS) | {"name": file.name}, content, expect="ended")
    connection.time_limit = _ANSWER_SECONDS
    status = _once_ended(connection, status)
    for notice in status["notices"]:
        connection.warn(notice)
    (print if status["ok"] else connection.warn)(clean(status["text"]))
    return DONE if status["ok"] else FAILED


def _once_ended(connection: Connection, status: dict[str, Any]) -> dict[str, Any]:
    pause, heard = 0.05, time.monotonic()
    while not status["ended"]:
        time.sleep(pause := min(1.5 * pause, 1))
        try:
            connection.wake()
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
