"""The machine and the agent that the client's tests share."""

import http.client
import io
import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import NamedTuple

from selfmodel_client.capabilities import by_key
from selfmodel_client.cli import parser
from selfmodel_client.inventory import gap_file, gap_reports, last_survey
from selfmodel_client.outcomes import recording
from selfmodel_client.settings import Settings
from selfmodel_client.transport import clock, connection, outbox, request

SELFMODEL = [sys.executable, "-m", "selfmodel_client"]
HOST = "build-02"
SESSION = "9f3c1a2b"


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Machine:
    def __init__(self, folder, monkeypatch, capsys, url):
        self.monkeypatch, self.capsys, self.setenv = monkeypatch, capsys, monkeypatch.setenv
        self.home, self.work, self.bin = (folder / name for name in ("home", "work", "bin"))
        for each in (self.home, self.work, self.bin):
            each.mkdir()
        self.state = self.home / ".selfmodel"
        self.gap_file = self.state / "capability-gaps.md"
        for name in list(os.environ):
            if name.startswith(("SELFMODEL_", "CLAUDE", "OPENCLAW", "CODEX", "GEMINI")) or "_proxy" in name.lower():
                monkeypatch.delenv(name)
        server = {"SELFMODEL_URL": url, "SELFMODEL_KEY": "not-a-real-key", "SELFMODEL_HOST": HOST}
        for name, value in {"HOME": self.home, "PATH": self.bin, **server}.items():
            self.setenv(name, str(value))
        monkeypatch.chdir(self.work)

    def selfmodel(self, *arguments):
        status = parser.main(list(map(str, arguments)))
        return Result(status, *self.capsys.readouterr())

    def spawn(self, *arguments, **options):
        done = subprocess.run([*SELFMODEL, *arguments], capture_output=True, text=True, timeout=60, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    def event(self, name, **fields):
        return json.dumps({"hook_event_name": name, "session_id": SESSION, "cwd": str(self.work), **fields})

    def hook(self, name, agent="claude-code", **fields):
        """What the hook adds to the agent's context."""
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(self.event(name, **fields).encode())))
        result = self.selfmodel("hook", agent)
        assert result.status == 0
        assert "skipped this event" not in result.err
        last_survey.wait_for_background(Settings(session=fields.get("session_id", SESSION)))
        if not result.out:
            return ""
        output = json.loads(result.out)["hookSpecificOutput"]
        assert output["hookEventName"] == name
        return output["additionalContext"]

    def program(self, name, script="echo version 1.0", interpreter="/bin/sh"):
        path = self.bin / name
        path.write_text(f"#!{interpreter}\n{script}\n")
        path.chmod(0o755)
        return path

    def skill(self, name, frontmatter="description: Does things", root=None):
        path = (root or self.work / "skills") / name / "SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\n{frontmatter}\n---\n\n# Steps\n")
        return path

    def survey(self, *arguments):
        """The items found, by `kind:name`."""
        assert self.selfmodel("survey", *arguments).status == 0
        return by_key(last_survey.load(Settings())["sections"])

    def broken_links(self):
        """What `doctor` says of each."""
        result = self.selfmodel("doctor")
        broken = dict(line.split(maxsplit=2)[1:] for line in result.out.splitlines() if line.startswith("BROKEN"))
        assert result.status == bool(broken)
        return broken

    def write_gaps(self, text, encoding="utf-8"):
        self.state.mkdir(exist_ok=True)
        self.gap_file.write_bytes(text.encode(encoding))

    def queue(self):
        return [json.loads(path.read_text()) for path in outbox.queued(Settings())]


class Clock:
    """The host's clocks, as the client in this process reads them. The server keeps the real time."""

    def __init__(self, monkeypatch, boot_id):
        self.boot_id, self.ahead, self.uncounted = boot_id, 0.0, 0.0
        self.reboot()
        readings = {
            "time": lambda: time.time() + self.ahead,
            "time_ns": lambda: time.time_ns() + int(self.ahead * 1e9),
            "clock_gettime": lambda which: time.clock_gettime(which) - self.uncounted,
        }
        for module in (clock, connection, outbox):
            monkeypatch.setattr(module, "time", SimpleNamespace(**vars(time) | readings))
        dates = type("Dates", (datetime,), {"now": lambda zone=None: datetime.fromtimestamp(readings["time"](), zone)})
        for module in (recording, gap_file, gap_reports, request):
            monkeypatch.setattr(module, "datetime", dates)
        monkeypatch.setattr(clock, "_BOOT_ID", boot_id)

    def set(self, **step):
        self.ahead += timedelta(**step).total_seconds()

    def wait(self, **span):
        self.set(**span)
        self.uncounted -= timedelta(**span).total_seconds()

    def pause(self, **span):
        """The machine counts nothing for so long, and then puts its clock right."""
        self.uncounted += timedelta(**span).total_seconds()

    def reboot(self):
        self.boot_id.write_text(str(uuid.uuid4()))
        self.uncounted += 1000


class Agent:
    def __init__(self, server, key, machine):
        self.server, self.key, self.machine = server, key, machine
        machine.setenv("SELFMODEL_URL", server.url)
        machine.setenv("SELFMODEL_KEY", key)

    def call(self, path, body=None):
        answer = self.server.call(f"/v1/{path}", body, key=self.key)
        assert answer.status == 200, answer.text
        return answer.json()

    def samples(self):
        """Oldest first."""
        return self.call("self-model/samples?limit=1000")["items"][::-1]

    def inventory(self, session=""):
        return self.call(f"inventory?host={os.environ['SELFMODEL_HOST']}&sessionId={session}")

    def names(self, section, session=""):
        return [item["name"] for item in self.inventory(session)[section]]

    def gaps(self):
        return {gap["what"]: gap["count"] for gap in self.inventory()["gaps"]}

    @contextmanager
    def cut_off(self):
        """This process cannot reach the server, which stays up for the other tests."""

        def refuse(connection):
            raise ConnectionRefusedError(111, "Connection refused")

        with self.machine.monkeypatch.context() as patch:
            patch.setattr(http.client.HTTPConnection, "connect", refuse)
            yield
