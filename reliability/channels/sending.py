"""Checking a URL or sending a message, by running `send_process` as a child process with a deadline."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from reliability.channels.errors import Undelivered

DEADLINE = 15  # Seconds for a whole try, however slowly the receiver answers.
_PACKAGES = Path(__file__).resolve().parents[2]


class Destination(NamedTuple):
    """The parts of a channel's URL that are safe to show."""

    service: str
    place: str
    is_signed: bool = False


class Outgoing(NamedTuple):
    id: str
    payload: str  # The JSON body that a webhook gets.
    title: str
    text: str
    site: str  # The site's own URL. Links that start with it are left whole.
    owed: str = ""  # The addresses that still wait for an email, separated by spaces. Empty if all do.
    behind: str = ""  # The addresses that must get an earlier email first.


def describe(url: str, *, allow_private: bool) -> Destination:
    """Check a URL and send nothing. Raises Undelivered."""
    return Destination(*_run({"url": url, "allow_private": allow_private})["destination"])


def send(url: str, message: Outgoing, *, signing_secret: str, allow_private: bool) -> None:
    """Try once to send the message. Raises Undelivered."""
    _run({"url": url, "allow_private": allow_private, "message": message, "signing_secret": signing_secret})


def _run(request: dict[str, object]) -> dict[str, Any]:
    try:
        done = subprocess.run(
            [sys.executable, "-m", "reliability.channels.send_process"],
            input=json.dumps(request),  # Any user of the machine could read secrets passed as arguments.
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A library's warning may quote the URL.
            text=True,
            timeout=DEADLINE,
            cwd=_PACKAGES,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise Undelivered(f"No whole answer came within {DEADLINE} seconds.") from None
    except (subprocess.CalledProcessError, OSError) as error:
        raise Undelivered(f"The process that sends messages failed: {error}") from None
    answer: dict[str, Any] = json.loads(done.stdout)
    if "error" in answer:
        raise Undelivered(answer["error"], **answer["advice"])
    return answer
