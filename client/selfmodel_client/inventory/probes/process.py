"""Running a program that may hang, ask for input or leave children behind."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO, NamedTuple

OUTPUT_LIMIT = 4_000_000


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run_briefly(command: list[str], seconds: float) -> Finished:
    """Raises TimeoutError past the limit, and OSError if it cannot start."""
    # Files rather than pipes, which a lingering grandchild would hold open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
        try:
            status = child.wait(seconds)
        except subprocess.TimeoutExpired:
            _kill(child)
            raise TimeoutError(f"did not answer within {seconds:g} seconds") from None
        return Finished(status, _contents(stdout), _contents(stderr))


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait(1)


def _contents(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(OUTPUT_LIMIT).decode(errors="replace")
