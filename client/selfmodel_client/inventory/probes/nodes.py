"""The devices paired with an OpenClaw gateway."""

import json
import re
import shutil
from collections import Counter
from typing import Any

from selfmodel_client.capabilities import Item, distinct, make_item
from selfmodel_client.inventory.probes.process import run_briefly
from selfmodel_client.masking import mask_output
from selfmodel_client.text import fold, shorten

TIME_LIMIT = 8.0


class NodesUnknown(Exception):
    """Not the same as none: the section keeps its last value."""


def probe() -> list[Item]:
    openclaw = shutil.which("openclaw")
    if openclaw is None:
        return []
    try:
        result = run_briefly([openclaw, "nodes", "status", "--json"], TIME_LIMIT)
    except OSError as error:
        raise NodesUnknown(f"openclaw {error}") from None
    reply = _reply_in(result.stdout)
    if result.status != 0 or not isinstance(reply.get("nodes"), list):
        failure = reply.get("error")
        said = failure.get("message") if isinstance(failure, dict) else result.stderr
        raise NodesUnknown(f"openclaw listed none ({shorten(mask_output(str(said or 'no reason given')), 200)})")
    nodes = [node for node in reply["nodes"] if isinstance(node, dict) and node.get("nodeId")]
    namesakes = Counter(fold(_name(node)) for node in nodes)
    return distinct(_as_item(node, namesakes[fold(_name(node))] > 1) for node in nodes)


def _reply_in(output: str) -> dict[str, Any]:
    """Plugins may log around the JSON."""
    start = re.search(r"^\{", output, re.MULTILINE)
    try:
        return dict(json.JSONDecoder().raw_decode(output, start.start())[0]) if start else {}
    except ValueError:
        return {}


def _name(node: dict[str, Any]) -> str:
    return str(node.get("displayName") or "").strip() or str(node["nodeId"])


def _as_item(node: dict[str, Any], has_namesake: bool) -> Item:
    abilities = [str(each) for key in ("caps", "commands") if isinstance(node.get(key), list) for each in node[key]]
    connected = node.get("connected") is True
    return make_item(
        # Of two namesakes, such as a phone paired twice, the one that is online keeps the plain name.
        f"{_name(node)} ({node['nodeId']})" if has_namesake and not connected else _name(node),
        problem="" if connected else "not paired" if node.get("paired") is False else "offline",
        description=": ".join(filter(None, [str(node.get("platform") or ""), ", ".join(abilities)])),
        version=str(node.get("version") or ""),
    )
