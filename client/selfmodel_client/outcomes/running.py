"""Running a command with its output and signals passed through, and recording how it went."""

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from selfmodel_client.outcomes import failures
from selfmodel_client.outcomes.recording import checked_domain, record_outcome
from selfmodel_client.shell import NOT_FOUND_STATUS, missing_programs
from selfmodel_client.transport.connection import Connection

TAIL_BYTES = 32_768
NOT_EXECUTABLE, SIGNALLED = 126, 128


def run_and_record(
    connection: Connection, domain: str, command: Sequence[str], model: str | None, belongs_to: Mapping[str, object]
) -> int:
    """Return the exit status that a shell would give. The arguments may hold secrets, so they are not reported."""
    checked_domain(domain)
    started = time.monotonic()
    status, stdout, stderr = _run(command)
    used = {"seconds": round(time.monotonic() - started, 3)}
    if status == 0:
        record_outcome(connection, domain, True, model=model, used=used, belongs_to=belongs_to)
    elif status not in (-signal.SIGINT, SIGNALLED + signal.SIGINT):  # Ctrl-C says nothing about the work.
        failure = failures.of_command(Path(command[0]).name, status, stdout, stderr, connection.settings.key)
        missing = [f"binary:{name}" for name in missing_programs(shlex.join(command), status, stderr)]
        record_outcome(
            connection,
            domain,
            False,
            failure_pattern=failure.pattern,
            captured=True,
            mistakes=failure.mistakes,
            note=failure.note,
            model=model,
            missing=missing[-1] if missing else None,
            used=used,
            belongs_to=belongs_to,
        )
    return SIGNALLED - status if status < 0 else status


def _run(command: Sequence[str]) -> tuple[int, str, str]:
    try:
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, close_fds=False)
    except OSError as error:
        absent = isinstance(error, FileNotFoundError)
        message = f"selfmodel: {command[0]}: {'command not found' if absent else error.strerror}"
        print(message, file=sys.stderr)
        return NOT_FOUND_STATUS if absent else NOT_EXECUTABLE, "", message
    assert child.stdout and child.stderr  # noqa: PT018
    with _signals_passed_to(child):
        stdout, stderr = _Relay(child.stdout, 1), _Relay(child.stderr, 2)
        status = child.wait()
    return status, stdout.finish(), stderr.finish()


@contextmanager
def _signals_passed_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    # A terminal sends Ctrl-C to the child as well, so passing it on would deliver it twice.
    on_interrupt = signal.signal(signal.SIGINT, lambda *_: None if os.isatty(0) else child.send_signal(signal.SIGINT))
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_terminate)


class _Relay:
    """Copies one of the child's streams to our own as it comes, and keeps the end of that stream."""

    def __init__(self, source: IO[bytes], target: int) -> None:
        self._tail = b""
        self._writing = False
        self._thread = threading.Thread(target=self._copy, args=(source, target), daemon=True)
        self._thread.start()

    def finish(self) -> str:
        """Return the end of the stream.

        This waits for a slow reader of our output, but not for a background process that holds the stream open.
        """
        idle_ticks = 0
        while self._thread.is_alive() and idle_ticks < 10:
            self._thread.join(0.05)
            idle_ticks += not self._writing
        text = self._tail.decode(errors="replace")
        # If the start was cut off, the first word may be the rest of a secret, so that word is dropped.
        return text if len(self._tail) < TAIL_BYTES else "".join(text.split(maxsplit=1)[1:])

    def _copy(self, source: IO[bytes], target: int) -> None:
        # If the reader of our output leaves, closing the source gives the child the broken pipe.
        with source, suppress(OSError):
            while chunk := source.read(65_536):
                self._tail = (self._tail + chunk)[-TAIL_BYTES:]
                self._writing = True
                while chunk:
                    chunk = chunk[os.write(target, chunk) :]
                self._writing = False
