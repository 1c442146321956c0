"""One release of Selfmodel, as an agent meets it: a real server, and the client's hook or Python API."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.model import sandbox
from bench.model.work import Session, Suite
from bench.servers import Selfmodel, selfmodel
from tests.live import ROOT
from tests.releases.history import RELEASES, unpack

PROJECT = "shop"


class Teacher:
    def __init__(self, suite: Suite, server: Selfmodel, source: Path, home: Path) -> None:
        self._server, self._uses_hooks, self._project = server, bool(suite.watched), home / PROJECT
        (self._project / ".git").mkdir(parents=True)
        if source != ROOT and suite.watched:
            (self._project / ".selfmodel.toml").write_text(f"[outcomes]\n{suite.watched}")
        (home / "programs").mkdir()
        for name, path in sandbox.programs().items():  # The inventory must find what the sandbox has.
            (home / "programs" / name).symlink_to(path)
        self._env = {
            "HOME": str(home),
            "PATH": str(home / "programs"),
            "PYTHONPATH": str(source / "client"),
            "SELFMODEL_HOST": "sandbox",
            "SELFMODEL_URL": server.site.url,
            "SELFMODEL_KEY": server.agent.headers["Authorization"].split()[1],
        }

    def block(self, session_id: str) -> str:
        if not self._uses_hooks:
            return self._track(session_id, [])
        answer = self._hook("UserPromptSubmit", session_id)
        return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""

    def report(self, session_id: str, session: Session) -> None:
        commands = [each for call in session.calls for each in call.ran]
        if not self._uses_hooks:
            self._track(session_id, commands)
            return
        for number, (line, status, output) in enumerate(commands):
            call = {"tool_name": "Bash", "tool_use_id": str(number), "tool_input": {"command": line}}
            if status:
                self._hook("PostToolUseFailure", session_id, **call, error=f"Exit code {status}\n{output}")
            else:
                self._hook("PostToolUse", session_id, **call, tool_response={"stdout": output, "stderr": ""})
        self._hook("Stop", session_id)

    def start_trial(self) -> None:
        self._server.person.fetch("/trials/start/", f"agent=bench&project={PROJECT}")

    def trial(self) -> dict[str, str]:
        trials = json.loads(self._server.agent.fetch("/v1/self-model/trials"))["items"]
        return dict(next(each for each in trials if each["project"] == PROJECT))

    def _hook(self, name: str, session_id: str, **fields: object) -> str:
        event = {"hook_event_name": name, "session_id": session_id, "cwd": str(self._project), **fields}
        return self._client(["-m", "selfmodel_client", "hook"], event)

    def _track(self, session_id: str, calls: list[sandbox.Ran]) -> str:
        return self._client([str(Path(__file__).with_name("tracked.py")), session_id], calls)

    def _client(self, arguments: list[str], given: object) -> str:
        command = [sys.executable, "-P", *arguments]
        done = subprocess.run(
            command, input=json.dumps(given), env=self._env, cwd=self._project, capture_output=True, text=True
        )
        if done.stderr or done.returncode:
            raise OSError(f"The client failed: {done.stderr}")
        return done.stdout


@contextmanager
def teacher_for(suite: Suite, release: int | None = None) -> Iterator[Teacher]:
    """Yield a release, or else this checkout, with an empty database and its default settings."""
    with TemporaryDirectory() as scratch:
        source = unpack(RELEASES[release], Path(scratch, "release")) if release else ROOT
        with selfmodel(Path(scratch), "", command=[sys.executable, source / "manage.py"]) as server:
            yield Teacher(suite, server, source, Path(scratch, "home"))
