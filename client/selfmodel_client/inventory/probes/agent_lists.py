"""Asking an agent program for its skills, nodes or hooks. That takes seconds, so it never runs before a prompt."""

import json
import os
import re
import shutil
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from selfmodel_client import __version__
from selfmodel_client.capabilities import Item, distinct, make_item
from selfmodel_client.inventory.probes import skills
from selfmodel_client.inventory.probes.process import Finished, conversation, run_briefly
from selfmodel_client.inventory.probes.skill_folders import file_signature
from selfmodel_client.inventory.probes.skills import DESCRIPTION_LENGTH, ONLY_FOR_PEOPLE, TURNED_OFF
from selfmodel_client.masking import mask_output
from selfmodel_client.settings import Settings, digest
from selfmodel_client.shared.text import fold, shorten
from selfmodel_client.storage import forget_old_states, read_state, write_state
from selfmodel_client.text import read_text

TIME_LIMIT = 20.0
SKILLS_LIFETIME = 24 * 3600
_GEMINI_ENTRY = re.compile(
    r"^(.+?) \[(Enabled|Disabled)\].*\n +Description: ((?s:.*?))\n +Location: +(.+)", re.MULTILINE
)
_OPENCLAW_NEEDS = {"bins": "{}", "anyBins": "one of {}", "env": "the variables {}", "config": "the settings {}"}
NODES_LIFETIME = 600  # A hook does not ask for the nodes again within this many seconds.


class NoAnswer(Exception):
    """The program gave no list, which is not the same as an empty list."""


def ask_openclaw(subject: str, verb: str, folder: Path) -> list[dict[str, Any]]:
    """Return the list that `openclaw SUBJECT VERB --json` prints."""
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
    """Return the list that Codex's app server gives for `SUBJECT/list`."""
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


class SkillList:
    """The skills that one program lists in one folder, remembered until the skills or the program's settings change."""

    def __init__(self, settings: Settings, program: str, folder: Path, stamp: str) -> None:
        self._program, self._folder = program, folder
        self._path = settings.directory / "skill-lists" / f"{digest(program, str(folder))}.json"
        installed = digest(*sorted({file_signature(Path(each)) for each in os.get_exec_path()}))
        self._stamps = {"skills": stamp, "installed": installed}
        state = read_state(self._path)
        self.remembered: list[Item] | None = state["items"] if state.get("skills") == stamp else None
        # After a change on PATH, a skill may have gained or lost a binary that it needs.
        self.is_due = (
            self.remembered is None or state["installed"] != installed or time.time() - state["at"] > SKILLS_LIFETIME
        )

    def ask(self) -> list[Item]:
        try:
            items = LISTERS[self._program](self._folder)
        except (LookupError, TypeError, AttributeError):
            raise NoAnswer(f"{self._program} gave a list in an unknown form") from None
        write_state(self._path, {**self._stamps, "at": time.time(), "items": items})
        forget_old_states(self._path.parent)
        return items


def _skill_item(name: str, description: str | None, problem: str, file: str = "") -> Item:
    path = str(Path(file).parent) if file else ""
    return make_item(name, problem=problem, description=(description or "")[:DESCRIPTION_LENGTH], path=path)


def _openclaw_skills(folder: Path) -> list[Item]:
    listed = ask_openclaw("skills", "list", folder)
    return [_skill_item(skill["name"], skill.get("description"), _openclaw_problem(skill)) for skill in listed]


def _openclaw_problem(skill: dict[str, Any]) -> str:
    if skill["eligible"] and skill.get("modelVisible", True):
        return ""
    if skill.get("disabled") or skill.get("blockedByAllowlist") or skill.get("blockedByAgentFilter"):
        return TURNED_OFF
    missing = skill.get("missing") or {}
    if missing.get("os"):
        return f"runs only on {', '.join(missing['os'])}"
    needs = [form.format(", ".join(missing[key])) for key, form in _OPENCLAW_NEEDS.items() if missing.get(key)]
    if skill["eligible"]:
        return ONLY_FOR_PEOPLE
    return f"needs {'; '.join(needs)}" if needs else "OpenClaw does not load it"


def _codex_skills(folder: Path) -> list[Item]:
    listed = ask_codex("skills", folder)
    return [
        _skill_item(skill["name"], skill.get("description"), _codex_problem(skill), skill["path"]) for skill in listed
    ]


def _codex_problem(skill: dict[str, Any]) -> str:
    if not skill["enabled"]:
        return TURNED_OFF
    with suppress(OSError, ValueError):  # Codex's list does not say which skills it hides from the model.
        options = skills.as_mapping(read_text(Path(skill["path"]).with_name("agents") / "openai.yaml"))
        if skills.as_mapping(options.get("policy")).get("allow_implicit_invocation") == "false":
            return ONLY_FOR_PEOPLE
    return ""


def _gemini_skills(folder: Path) -> list[Item]:
    output = ask_gemini(["skills", "list", "--all"], folder)
    entries = _GEMINI_ENTRY.findall(output)
    if not entries and "No skills" not in output:
        raise NoAnswer("gemini gave a list in an unknown form")
    return [
        _skill_item(name, text, "" if state == "Enabled" else TURNED_OFF, file) for name, state, text, file in entries
    ]


LISTERS = {"openclaw": _openclaw_skills, "codex": _codex_skills, "gemini": _gemini_skills}


def nodes_are_due(settings: Settings) -> bool:
    return bool(abs(time.time() - read_state(_nodes_asked_file(settings)).get("at", 0)) > NODES_LIFETIME)


def _nodes_asked_file(settings: Settings) -> Path:
    return settings.host_dir / "nodes-asked.json"


def list_nodes(settings: Settings, folder: Path) -> list[Item]:
    write_state(_nodes_asked_file(settings), {"at": time.time()})
    listed = ask_openclaw("nodes", "status", folder)
    nodes = [node for node in listed if node.get("nodeId")]
    namesakes = Counter(fold(_node_name(node)) for node in nodes)
    return distinct(_node_item(node, namesakes[fold(_node_name(node))] > 1) for node in nodes)


def _node_name(node: dict[str, Any]) -> str:
    return str(node.get("displayName") or "").strip() or str(node["nodeId"])


def _node_item(node: dict[str, Any], has_namesake: bool) -> Item:
    abilities = [str(each) for key in ("caps", "commands") if isinstance(node.get(key), list) for each in node[key]]
    connected = node.get("connected") is True
    problem = "" if connected else "not paired" if node.get("paired") is False else "offline"
    return make_item(
        # If two nodes share a name, as a phone paired twice does, the connected node keeps the plain name.
        f"{_node_name(node)} ({node['nodeId']})" if has_namesake and not connected else _node_name(node),
        problem=problem or ("awaiting approval" if node.get("approvalState") == "pending-approval" else ""),
        description=": ".join(filter(None, [str(node.get("platform") or ""), ", ".join(abilities)])),
        version=str(node.get("version") or ""),
    )
