"""The server's side: starting a courier, and reading its answer."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from reliability.channels.errors import Undelivered

DEADLINE = 15  # Seconds for a whole try, however slowly the receiver answers.
_PACKAGES = Path(__file__).resolve().parents[2]


class Destination(NamedTuple):
    """What may be shown of a URL."""

    service: str
    place: str
    is_signed: bool = False


class Outgoing(NamedTuple):
    id: str
    payload: str  # For a webhook.
    title: str
    text: str
    site: str  # Links that start with this are ours.


def describe(url: str, *, allow_private: bool) -> Destination:
    """Check a URL and send nothing. Raises Undelivered."""
    return Destination(*_run({"url": url, "allow_private": allow_private})["destination"])


def send(url: str, message: Outgoing, *, signing_secret: str, allow_private: bool) -> None:
    """One try. Raises Undelivered."""
    _run({"url": url, "allow_private": allow_private, "message": message, "signing_secret": signing_secret})


def _run(request: dict[str, object]) -> dict[str, Any]:
    try:
        done = subprocess.run(
            [sys.executable, "-m", "reliability.channels.send_process"],
            input=json.dumps(request),  # Not as arguments, which any user of the machine can list.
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
        raise Undelivered(answer["error"], tries=answer["tries"])
    return answer
