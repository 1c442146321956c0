"""Schemathesis sends whatever the OpenAPI description allows, and much that it forbids."""

import json
import subprocess
import sys
from collections import defaultdict
from urllib.parse import urlsplit

import pytest

from tests.faults.load import OUTCOME, SURVEY, agrees_with_a_replay, outcome

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Names that exist, mixed in with the random ones, so that requests get past the 404.
CONFIG = """
[dictionaries]
hosts.values = ["build-01"]
domains.values = ["deploy"]
gaps.values = ["ffmpeg"]
agents.values = ["atlas"]
rivals.values = ["model", "host", "run", "agent", "label.prompt"]

imports.values = [1]

[parameters]
"path.id" = { dictionary = "imports", probability = 0.7 }
"query.agent" = { dictionary = "agents", probability = 0.8 }
"query.by" = { dictionary = "rivals", probability = 0.8 }
"query.host" = { dictionary = "hosts", probability = 0.7 }
"query.domain" = { dictionary = "domains", probability = 0.7 }
"body.host" = { dictionary = "hosts", probability = 0.7 }
"body.domain" = { dictionary = "domains", probability = 0.7 }
"body.what" = { dictionary = "gaps", probability = 0.7 }
"""


@pytest.mark.parametrize("team", [False, True])
def test_no_request_gets_a_500_or_a_reply_that_breaks_the_schema(server, tmp_path, team):
    key = server.key()
    server.call(SURVEY, {"host": "build-01", "binaries": [{"name": "git"}]}, key=key)
    server.call(OUTCOME, outcome("first", success=False, host="build-01", missing="ffmpeg"), key=key)
    server.call("/v1/imports", outcome("imported"), key=key)
    if team:
        key = server.manage("create_key", "--team").stdout.strip()
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/v1/openapi.json", "--seed=1"]
    command += [f"--header=Authorization: Bearer {key}", f"--checks={CHECKS}", "--phases=coverage,fuzzing"]
    command += ["--max-examples=25", "--suppress-health-check=all", "--report-har-path=traffic.har"]

    done = subprocess.run(command, cwd=tmp_path, env=server.env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    statuses = defaultdict(set)
    for entry in json.loads((tmp_path / "traffic.har").read_text())["log"]["entries"]:
        statuses[urlsplit(entry["request"]["url"]).path].add(entry["response"]["status"])
    described = server.call("/v1/openapi.json").json()["paths"]
    unanswered = {path for path in described if 200 not in statuses[path.format(id=1)]}
    if team:
        posts = {path for path in described if "post" in described[path]}
        assert posts - {"/v1/context", "/v1/check"} <= unanswered <= posts
    else:
        assert unanswered == set()
    assert "Traceback" not in server.log.read_text()
    assert agrees_with_a_replay(server)
