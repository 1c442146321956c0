"""The Dockerfile and the Compose file agree with the project. No Docker engine is needed, and no image is built."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

from tests.live import ROOT, Server

STEPS = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def step(name):
    return re.search(rf"^{name} (.*)", STEPS, re.MULTILINE)[1]


def test_the_build_context_is_what_the_wheel_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    hatch = project["tool"]["hatch"]
    needed = {"pyproject.toml", project["project"]["readme"], *hatch["build"]["targets"]["wheel"]["only-include"]}
    needed |= {
        *hatch["metadata"]["hooks"]["requirements_txt"]["files"],
        *hatch["build"]["targets"]["wheel"]["force-include"],
    }
    first, *rules = (line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#"))

    assert first == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == needed


def test_the_command_serves_the_health_check_follows_it_and_sigterm_stops_it(migrated, tmp_path):
    # The image's command, on loopback, with this checkout for the installed program.
    *shell, script = json.loads(step("CMD"))
    script = script.replace("selfmodel-server", f"'{sys.executable}' '{ROOT / 'manage.py'}'")
    server = Server(tmp_path, copy_of=migrated, command=[*shell, script.replace("0.0.0.0", "127.0.0.1")])
    server.env |= {"SELFMODEL_PORT": str(server.port), "PATH": f"{Path(sys.executable).parent}:{server.env['PATH']}"}

    def is_healthy():
        check = step("HEALTHCHECK").partition(" CMD ")[2]
        return subprocess.run(check, shell=True, env=server.env, capture_output=True).returncode == 0

    with server:
        assert is_healthy()
        assert server.setup_link.startswith(server.url)
        server.process.terminate()
        assert server.process.wait(30) == 0
        assert not is_healthy()


def test_compose_keeps_the_data_and_has_no_default_password_or_open_port():
    ours, database = SERVICES["selfmodel"], SERVICES["postgres"]

    assert f"SELFMODEL_DATA_DIR={step('VOLUME')} " in step("ENV")
    assert [volume.partition(":")[2] for volume in ours["volumes"]] == [step("VOLUME")]
    assert ours["environment"]["PGPASSWORD"] == database["environment"]["POSTGRES_PASSWORD"]
    assert ours["environment"]["PGPASSWORD"].startswith("${POSTGRES_PASSWORD:?")
    assert [port.startswith("${SELFMODEL_BIND:-127.0.0.1}:") for port in ours["ports"]] == [True]
    assert "ports" not in database
    assert int(step("USER")) > 0
