import json

NODES = [
    {"nodeId": "a1", "displayName": "Phone", "platform": "ios", "caps": ["camera"], "connected": True},
    {"nodeId": "b2", "displayName": "Phone", "connected": False},
    {"nodeId": "c3"},
]


def fake_openclaw(machine, reply, status=0):
    script = (
        f"""[ "$*" = 'nodes status --json' ] || exit 9\necho '[plugins] loaded\n{json.dumps(reply)}'; exit {status}"""
    )
    machine.program("openclaw", script)


def test_only_connected_nodes_are_available(machine):
    fake_openclaw(machine, {"ts": 1, "nodes": NODES})
    assert list(machine.survey().values()) == [
        {"name": "Phone", "available": True, "description": "ios: camera"},
        {"name": "Phone (b2)", "available": False, "detail": "offline"},
        {"name": "c3", "available": False, "detail": "offline"},
    ]


def test_a_gateway_that_is_down_means_unknown_rather_than_none(machine, agent):
    fake_openclaw(machine, {"ts": 1, "nodes": NODES[:1]})
    machine.survey()
    fake_openclaw(machine, {"ok": False, "error": {"type": "cli_error", "message": "gateway closed"}}, status=1)
    result = machine.selfmodel("survey")
    assert "gateway closed" in result.err
    assert result.out == "Already current: skills, tools, binaries\n"
    assert agent.names("nodes") == ["Phone"]


def test_without_openclaw_the_host_is_standalone(machine):
    machine.survey()
    assert "standalone mode" in (machine.state / "capabilities.md").read_text()


def test_a_node_that_awaits_approval_can_run_nothing(machine):
    fake_openclaw(machine, {"nodes": [NODES[0] | {"approvalState": "pending-approval"}]})
    assert machine.survey()["node:phone"]["detail"] == "awaiting approval"
