"""`python -m bench.transcripts FOLDER`: how quickly `learn` reads these transcripts, and a replay of their sessions."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from selfmodel_client.learning.history import History
from selfmodel_client.learning.places import Choice
from selfmodel_client.outcomes.turns import report_of

from bench.load import seconds_for
from bench.report import at_least, at_most, row, table
from bench.servers import selfmodel

_ROUNDS, _WARM_UP_SESSIONS = 7, 50
_PROJECT = "replay"
_SELFMODEL = str(Path(sys.executable).with_name("selfmodel"))


def time_learn(folder: Path, home: str) -> None:
    memory = []

    def parse() -> None:
        for path in folder.rglob("*.jsonl"):
            with path.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError):
                        json.loads(line)

    def learn(path: Path | str = folder) -> None:
        silent = subprocess.DEVNULL
        with subprocess.Popen([_SELFMODEL, "learn", path], env={"HOME": home}, stdout=silent, stderr=silent) as process:
            memory.append(os.wait4(process.pid, 0)[2].ru_maxrss / 1024)

    rounds = [[seconds_for(work) for work in (parse, lambda: learn(home), learn)] for _ in range(_ROUNDS)]
    parsing, starting, learning = (statistics.median(each) for each in zip(*rounds, strict=True))
    size = sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6
    table("Reading", "MB", "json.loads, s", "learn, s", "Of which start-up", "Ratio", "Peak MB")
    row(size, parsing, learning, starting, at_most(learning / parsing, 1.5), max(memory))


def replay(folder: Path, home: str) -> None:
    """Record the turns in order of time on a real server, and look at what each would have been told first."""
    results = [each for work in History([folder], Choice(_PROJECT, True)).read() for each in work.results]
    sessions: set[str] = set()
    broke = warned = 0
    tokens = []
    with selfmodel(Path(home), "") as server:
        key = server.agent.headers["Authorization"].split()[1]
        env = {"HOME": home, "SELFMODEL_URL": server.site.url, "SELFMODEL_KEY": key}
        Path(home, ".selfmodel.toml").write_text(f'project = "{_PROJECT}"')
        for result in sorted(results, key=lambda each: (each.at, each.domain != "lint")):
            if result.session not in sessions:
                sessions.add(result.session)
                event = json.dumps({"hook_event_name": "SubagentStart", "session_id": result.session, "cwd": home})
                told = subprocess.check_output([_SELFMODEL, "hook"], input=event, env=env, text=True)
                tokens.append(len(json.loads(told)["hookSpecificOutput"]["additionalContext"].encode()) / 4)
            rules = [each.rule for each in result.mistakes if each.rule and result.domain == "lint"]
            if rules and result.success is not None and len(sessions) > _WARM_UP_SESSIONS:
                block = server.agent.fetch(f"/v1/context.md?project={_PROJECT}").decode()
                broke, warned = broke + 1, warned + any(f"\n- {rule}{end}" in block for rule in rules for end in ": ")
            if result.is_reported:
                server.agent.fetch("/v1/self-model/outcome", report_of(result, _PROJECT, ""))
    columns = ("Turns that broke a lint rule", "One was in the block", "Share", "Median tokens", "Most tokens")
    table(f"Replay, after {_WARM_UP_SESSIONS} of {len(sessions)} sessions", *columns)
    row(str(broke), str(warned), at_least(warned / (broke or 1), 0.6), statistics.median(tokens), max(tokens))


if __name__ == "__main__":
    for measure in (time_learn, replay):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(sys.argv[1]).absolute(), scratch)
