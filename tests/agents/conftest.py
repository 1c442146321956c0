import socket

import pytest

from tests.agents.programs import HOST, ClaudeCode, Codex, Gemini, OpenClaw
from tests.agents.scripted_model import ScriptedModel


@pytest.fixture(scope="session", autouse=True)
def no_network():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], (
        "Use make test-agents or make test-tools"
    )


@pytest.fixture(params=[ClaudeCode, OpenClaw, Codex, Gemini], ids=lambda kind: kind.target)
def program(request, tmp_path, site):
    """A real agent program that has the address and a key of a real server, and is not yet connected."""
    with ScriptedModel() as model:
        program = request.param(tmp_path, model)
        program.env |= {"SELFMODEL_URL": site.server.url, "SELFMODEL_KEY": site.key}
        yield program


class Site:
    def __init__(self, server):
        self.server, self.key = server, server.key()

    def call(self, path, body=None):
        answer = self.server.call(f"/v1/{path}", body, key=self.key)
        assert answer.status == 200, answer.text
        return answer.json()

    def samples(self, domain):
        return [each for each in self.call("self-model/samples")["items"] if each["domain"] == domain]

    def inventory(self):
        return self.call(f"inventory?host={HOST}")


@pytest.fixture
def site(server):
    return Site(server)
