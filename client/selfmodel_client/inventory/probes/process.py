"""Running a program that may hang, ask for input or leave children behind."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

OUTPUT_LIMIT = 8_000_000
_LINGERING = 1.0  # Wait this many seconds for a stream that a grandchild may be holding open.


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run_briefly(command: list[str], seconds: float, folder: Path | None = None) -> Finished:
    """Run the command. Raise TimeoutError if it outlasts the limit, and OSError if it cannot start."""
    # The output goes to pipes, because with files every program would seem broken on a full disk.
    child = _start(command, folder, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    stdout, stderr = _Collector(child.stdout), _Collector(child.stderr)
    try:
        status = child.wait(seconds)
    except subprocess.TimeoutExpired:
        _kill(child)
        raise TimeoutError(f"did not answer within {seconds:g} seconds") from None
    return Finished(status, stdout.text(), stderr.text())


@contextmanager
def conversation(command: list[str], seconds: float, folder: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield the program's input and output. At the time limit the program is killed, which ends its output."""
    with _start(command, folder, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdin and child.stdout  # noqa: PT018
        limit = threading.Timer(seconds, _kill, [child])
        limit.start()
        try:
            yield child.stdin, child.stdout
        finally:
            with suppress(OSError):
                child.stdin.close()
            child.wait()
            limit.cancel()


def _start(command: list[str], folder: Path | None, *, stdin: int, stderr: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command, cwd=folder, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True
    )


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait(1)


class _Collector:
    def __init__(self, stream: IO[bytes] | None) -> None:
        self._content = bytearray()
        self._thread = threading.Thread(target=self._read, args=(stream,), daemon=True)
        self._thread.start()

    def text(self) -> str:
        self._thread.join(_LINGERING)
        return bytes(self._content).decode(errors="replace")

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            while len(self._content) < OUTPUT_LIMIT and (chunk := os.read(stream.fileno(), 65_536)):
                self._content += chunk
