"""The devices paired with an OpenClaw gateway."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from selfmodel_client.capabilities import Item, distinct, make_item
from selfmodel_client.inventory.probes.asking import ask_openclaw
from selfmodel_client.settings import Settings
from selfmodel_client.shared.text import fold
from selfmodel_client.storage import read_state, write_state

REST = 600  # Seconds for which a hook does not ask again.


def is_due(settings: Settings) -> bool:
    return bool(abs(time.time() - read_state(_last_asked(settings)).get("at", 0)) > REST)


def _last_asked(settings: Settings) -> Path:
    return settings.host_dir / "nodes-asked.json"


def probe(settings: Settings, folder: Path) -> list[Item]:
    write_state(_last_asked(settings), {"at": time.time()})
    listed = ask_openclaw("nodes", "status", folder)
    nodes = [node for node in listed if node.get("nodeId")]
    namesakes = Counter(fold(_name(node)) for node in nodes)
    return distinct(_as_item(node, namesakes[fold(_name(node))] > 1) for node in nodes)


def _name(node: dict[str, Any]) -> str:
    return str(node.get("displayName") or "").strip() or str(node["nodeId"])


def _as_item(node: dict[str, Any], has_namesake: bool) -> Item:
    abilities = [str(each) for key in ("caps", "commands") if isinstance(node.get(key), list) for each in node[key]]
    connected = node.get("connected") is True
    problem = "" if connected else "not paired" if node.get("paired") is False else "offline"
    return make_item(
        # Of two namesakes, such as a phone paired twice, the one that is online keeps the plain name.
        f"{_name(node)} ({node['nodeId']})" if has_namesake and not connected else _name(node),
        problem=problem or ("awaiting approval" if node.get("approvalState") == "pending-approval" else ""),
        description=": ".join(filter(None, [str(node.get("platform") or ""), ", ".join(abilities)])),
        version=str(node.get("version") or ""),
    )
