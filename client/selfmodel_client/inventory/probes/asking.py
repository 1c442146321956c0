"""Putting a question to an agent program. It takes seconds, so nothing here may run before a prompt."""

import json
import re
import shutil
from pathlib import Path
from typing import IO, Any

from selfmodel_client import __version__
from selfmodel_client.inventory.probes.process import Finished, conversation, run_briefly
from selfmodel_client.masking import mask_output
from selfmodel_client.shared.text import shorten

TIME_LIMIT = 20.0


class NoAnswer(Exception):
    """Not the same as an empty list."""


def ask_openclaw(subject: str, verb: str, folder: Path) -> list[dict[str, Any]]:
    """The list that `openclaw SUBJECT VERB --json` prints."""
    result = _run(["openclaw", subject, verb, "--json"], folder)
    reply = _json_among_logs(result.stdout)
    if result.status != 0 or not isinstance(reply.get(subject), list):
        failure = reply.get("error")
        raise _failed("openclaw", failure.get("message") if isinstance(failure, dict) else result.stderr)
    return [each for each in reply[subject] if isinstance(each, dict)]


def ask_gemini(arguments: list[str], folder: Path) -> str:
    result = _run(["gemini", *arguments], folder)
    if result.status != 0:
        raise _failed("gemini", result.stderr)
    return result.stdout


def ask_codex(subject: str, folder: Path) -> list[dict[str, Any]]:
    """The list that its app server gives for `SUBJECT/list`."""
    try:
        with conversation([_path_of("codex"), "app-server"], TIME_LIMIT, folder) as streams:
            _call(*streams, "initialize", {"clientInfo": {"name": "selfmodel", "version": __version__}})
            return list(_call(*streams, f"{subject}/list", {"cwds": [str(folder)]})["data"][0][subject])
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise _failed("codex", error) from None


def _call(requests: IO[bytes], replies: IO[bytes], method: str, parameters: dict[str, object]) -> Any:
    requests.write(json.dumps({"id": method, "method": method, "params": parameters}).encode() + b"\n")
    requests.flush()
    for reply in map(json.loads, replies):
        if "result" in reply and reply["id"] == method:
            return reply["result"]
        if "error" in reply:
            raise _failed("codex", reply["error"])
    raise _failed("codex", "its app server ended")


def _run(command: list[str], folder: Path) -> Finished:
    try:
        return run_briefly([_path_of(command[0]), *command[1:]], TIME_LIMIT, folder)
    except OSError as error:
        raise _failed(command[0], error) from None


def _path_of(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise NoAnswer(f"{name} is not on PATH")


def _failed(name: str, reason: object) -> NoAnswer:
    return NoAnswer(f"{name} gave no list ({shorten(mask_output(str(reason or 'no reason given')), 200)})")


def _json_among_logs(output: str) -> dict[str, Any]:
    start = re.search(r"^\{", output, re.MULTILINE)
    try:
        return dict(json.JSONDecoder().raw_decode(output, start.start())[0]) if start else {}
    except ValueError:
        return {}
