"""`python -m bench.hooks`: how long an agent waits for the hook, beside the last release's hook."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path

from bench.load import seconds_for
from bench.report import at_most, row, table
from bench.servers import selfmodel
from tests.live import ROOT
from tests.releases.history import RELEASES, unpack

_ROUNDS = {"SessionStart": 15, "UserPromptSubmit": 301, "Stop": 51}
_TARGETS = {"SessionStart": 0.33, "UserPromptSubmit": 0.75}
_SURVEY_SECONDS = 3


class Host:
    """A throwaway home with two skills, and the programs on this PATH."""

    def __init__(self, home: Path, source: Path, env: dict[str, str]) -> None:
        for name in ("pdf", "xlsx"):
            (folder := home / ".claude/skills" / name).mkdir(parents=True)
            (folder / "SKILL.md").write_text("---\ndescription: Does things\n---\n")
        (home / ".git").mkdir()
        self.home, self.session = home, ""
        self.env = env | {"HOME": str(home), "PYTHONPATH": str(source / "client"), "SELFMODEL_HOST": home.name}

    def hook(self, name: str) -> None:
        self.session = uuid.uuid4().hex if name == "SessionStart" else self.session
        event = {"hook_event_name": name, "session_id": self.session, "cwd": str(self.home)}
        command = [str(Path(sys.executable).with_name("selfmodel")), "hook"]
        done = subprocess.run(command, input=json.dumps(event), env=self.env, capture_output=True, text=True)
        if done.stderr:
            raise RuntimeError(done.stderr)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, selfmodel(Path(scratch), "") as server:
        failure = {"domain": "database", "success": False, "failurePattern": "migrated without a dry run"}
        server.agent.fetch("/v1/self-model/outcome", failure)
        key = server.agent.headers["Authorization"].split()[1]
        env = {"PATH": os.environ["PATH"], "SELFMODEL_URL": server.site.url, "SELFMODEL_KEY": key}
        sources = {"old": unpack(RELEASES[max(RELEASES)], Path(scratch, "release")), "new": ROOT}
        hosts = [Host(Path(scratch, name), source, env) for name, source in sources.items()]
        table("The hook, in ms", "Event", f"Release {max(RELEASES)}", "Now", "Ratio")
        for name, rounds in _ROUNDS.items():
            times = []
            for _ in range(rounds):
                times.append([seconds_for(partial(host.hook, name)) * 1000 for host in hosts])
                time.sleep(_SURVEY_SECONDS if name == "SessionStart" else 0)
            old, new = (statistics.median(each) for each in zip(*times, strict=True))
            row(name, old, new, at_most(new / old, _TARGETS[name]) if name in _TARGETS else new / old)


if __name__ == "__main__":
    main()
