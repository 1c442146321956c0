import json
import shutil

import pytest

pytestmark = pytest.mark.slow

# Lines that release 1's client read otherwise than its server, or than today's client.
GAP_LINES = (
    "- fax | no modem | (2026-03-14)\n- helm | no access | 2026-05-14 (asked IT)\n- Café | closed | 2026-03-14\n"
)


def gaps_of(server, key):
    return {gap["what"]: gap["count"] for gap in server.call("/v1/inventory?host=build-01", key=key).json()["gaps"]}


def event(name):
    return json.dumps({"hook_event_name": name, "session_id": "s1"})


def test_a_released_client_works_against_this_server(host, server):
    key = server.key()
    host.connect(server.url, key)

    assert "New: binary:git 2.39.5" in host.old("survey")
    assert host.old("can", "git") == "yes\n"
    assert host.old("can", "ffmpeg", status=1) == "no\nffmpeg: not listed\n"
    host.old("record", "media", "--fail", "no codec")
    host.old("gap", "fax", "no modem")
    assert gaps_of(server, key) == {"binary:ffmpeg": 1, "fax": 1}
    assert host.old("resolve", "fax") == "Resolved fax\n"
    assert host.old("domains") == "media\n"
    assert "Known failure: no codec" in host.old("hook", input=event("UserPromptSubmit"))


def test_a_released_clients_folder_opens_whole_and_counts_nothing_twice(host, server):
    key = server.key()
    host.connect(server.url, key)
    state = host.folder / ".selfmodel"
    state.mkdir()
    (state / "capability-gaps.md").write_text(GAP_LINES)
    host.old("record", "media", "--fail", "no codec")
    host.old("survey")
    block = host.old("context")
    server.kill()
    host.old("record", "media", "--ok", "probe first", "--note", "失敗")
    host.old("gap", "print", "no paper")

    assert host.new("context") == block
    assert host.new("can", "git") == "yes\n"
    server.start()
    assert host.new("flush") == "Sent 2 reports; 0 still queued.\n"
    samples = server.call("/v1/self-model/samples", key=key).json()["items"]
    assert [(each["strategy"], each["note"]) for each in samples] == [("probe first", "失敗"), (None, None)]
    for _ in range(2):
        host.new("survey")
        assert gaps_of(server, key) == {"fax": 1, "helm": 1, "Café": 1, "print": 1}
        shutil.rmtree(state / "servers")  # Now only the server knows which lines it has had.


def test_a_hook_that_a_release_installed_still_answers(host, server):
    host.connect(server.url, server.key())
    host.old("install", "claude-code")
    host.old("record", "media", "--fail", "no codec")
    hooks = json.loads((host.folder / ".claude" / "settings.json").read_text())["hooks"]

    for name in ("SessionStart", "UserPromptSubmit"):
        _, *arguments = hooks[name][0]["hooks"][0]["command"].split()
        assert "Known failure: no codec" in host.new(*arguments, input=event(name).replace("s1", name))
