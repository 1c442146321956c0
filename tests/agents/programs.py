"""The four real agent programs, each in a throwaway home and pointed at the scripted model."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, nullcontext, suppress
from http.client import HTTPConnection
from pathlib import Path

from tests.agents.scripted_model import Call
from tests.live import free_port, wait_until

INSTALLED = Path(__file__).resolve().parents[2] / ".agent-programs"
HOST = "build-03"
MADE_UP_KEY = "not-a-real-key"
LIST_CODEX_HOOKS = """
import json, pathlib
from selfmodel_client.inventory.probes.asking import ask_codex
print(json.dumps(ask_codex("hooks", pathlib.Path.cwd())))
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)


def text_of(request):
    return "\n".join(strings_in(request))


class Program:
    target = ""  # Its name for `selfmodel install`.
    executable = ""
    skill_folder = ""  # In a project.
    gives_exit_status = True
    needs_consent = True

    def __init__(self, folder, model):
        self.model = model
        self.home, self.project, self.bin, scratch = (folder / name for name in ("home", "project", "bin", "tmp"))
        for each in (self.home, self.project, self.bin, scratch):
            each.mkdir(mode=0o700)
        # Only this copy of this program is on PATH.
        (self.bin / self.executable).symlink_to(INSTALLED / "node_modules/.bin" / self.executable)
        (self.bin / "node").symlink_to(INSTALLED / "node/bin/node")
        (self.bin / "selfmodel").symlink_to(Path(sys.executable).with_name("selfmodel"))
        self.env = {"HOME": self.home, "TMPDIR": scratch, "XDG_RUNTIME_DIR": scratch, "SHELL": "/bin/bash"}
        self.env |= {"PATH": os.pathsep.join([str(self.bin), "/usr/bin", "/bin"]), "SELFMODEL_HOST": HOST}
        self.run("git", "init", "--quiet")
        self.configure()

    def run(self, *command, status=0):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def prompt(self, *script):
        """Runs one prompt, in which the model makes these calls. Returns the requests that the model got."""
        self.model.script, self.model.requests = list(script), []
        self.run(self.executable, *self.prompt_arguments, "Do the work.")
        assert not self.model.script
        return self.model.requests

    def consent(self):
        """Does what `install` leaves to the user."""

    def running(self):
        """Whatever must run beside the program for it to have all its features."""
        return nullcontext()

    def allow(self, *programs):
        """Lets the model run these without asking, as a user would for their own work."""

    def skills_in(self, request):
        """Those that the program offers to the model."""
        return set(re.findall(r"<skill>\s*<name>(.+?)</name>", text_of(request)))

    def check(self, need):
        return self.shell(f"selfmodel can {shlex.quote(need)}")

    def record_failure(self, domain, pattern):
        return self.shell(f"selfmodel record {domain} --fail {shlex.quote(pattern)}")

    def log_gap(self, what, why):
        return self.shell(f"selfmodel gap {what} {shlex.quote(why)}")


class ClaudeCode(Program):
    target, executable, skill_folder = "claude-code", "claude", ".claude/skills"
    prompt_arguments = ("-p",)

    def configure(self):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": MADE_UP_KEY}
        self.env |= {"CLAUDE_CODE_TMPDIR": self.env["TMPDIR"], "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        self.env |= {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1"}

    def consent(self):
        write(self.home / ".claude.json", {"projects": {str(self.project): {"hasTrustDialogAccepted": True}}})

    def allow(self, *programs):
        write(self.home / ".claude/settings.json", {"permissions": {"allow": [f"Bash({each} *)" for each in programs]}})

    def delegate(self, task):
        arguments = {"description": "Help", "prompt": task, "subagent_type": "general-purpose"}
        return [Call("Agent", arguments | {"run_in_background": False}), None]

    def skills_in(self, request):
        listing = text_of(request).partition("The following skills are available for use with the Skill tool:")[2]
        return set(re.findall(r"^- (\S+?)(?: \(.*?\))?(?:: |$)", listing.strip().partition("\n\n")[0], re.MULTILINE))

    def shell(self, command):
        return Call("Bash", {"command": command})


class OpenClaw(Program):
    target, executable, skill_folder = "openclaw", "openclaw", "skills"
    prompt_arguments = ("agent", "--local", "--session-id", "first", "--message")
    needs_consent = False

    def configure(self):
        self.port = free_port()
        self.env |= {"OPENCLAW_NO_AUTO_UPDATE": "1", "OPENCLAW_DISABLE_BONJOUR": "1"}
        model = {"id": "scripted-1", "name": "scripted-1", "contextWindow": 200_000, "maxTokens": 4096}
        provider = {"baseUrl": self.model.url, "apiKey": MADE_UP_KEY, "api": "anthropic-messages", "models": [model]}
        settings = {
            "gateway": {"mode": "local", "port": self.port, "auth": {"mode": "token", "token": MADE_UP_KEY}},
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "models": {"providers": {"scripted": provider}},
            "agents": {"defaults": {"model": {"primary": "scripted/scripted-1"}, "workspace": str(self.project)}},
        }
        write(self.home / ".openclaw/openclaw.json", settings)

    @contextmanager
    def running(self):
        """Prompts go through a gateway, as they do once it is deployed."""
        self.prompt_arguments = tuple(word for word in self.prompt_arguments if word != "--local")
        with (self.home / "gateway.log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            gateway = subprocess.Popen(["openclaw", "gateway", "run"], env=self.env, start_new_session=True, **streams)
        try:
            wait_until(self._gateway_is_ready, seconds=180)
            yield
        finally:
            os.killpg(gateway.pid, signal.SIGKILL)
            gateway.wait()

    def _gateway_is_ready(self):
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        return False

    def shell(self, command):
        return Call("exec", {"command": command, "yieldMs": 60_000})

    def delegate(self, task):
        return [Call("tool_call", {"id": "sessions_spawn", "args": {"task": task}})]


class Codex(Program):
    target, executable, skill_folder = "codex", "codex", ".agents/skills"
    prompt_arguments = ("exec", "--sandbox", "workspace-write")
    gives_exit_status = False

    def configure(self):
        self.env["SCRIPTED_KEY"] = MADE_UP_KEY
        self.settings = write(
            self.home / ".codex/config.toml",
            'model = "scripted-1"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "sandbox_workspace_write.exclude_slash_tmp = true\n"  # Or its sandbox may leave a /tmp/.git behind.
            "analytics.enabled = false\nfeedback.enabled = false\n\n"
            f'[model_providers.scripted]\nname = "Scripted"\nbase_url = "{self.model.url}/v1"\n'
            'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n',
        )

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def consent(self):
        """Stands in for the user's review under /hooks."""
        with self.settings.open("a") as settings:
            print(f'[projects.{json.dumps(str(self.project))}]\ntrust_level = "trusted"', file=settings, flush=True)
            for hook in json.loads(self.run(sys.executable, "-c", LIST_CODEX_HOOKS)):
                print(f'[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"', file=settings)

    def check(self, need):
        return Call("check", {"needs": [need]}, "mcp__selfmodel")

    def record_failure(self, domain, pattern):
        return Call(
            "record_outcome", {"domain": domain, "success": False, "failure_pattern": pattern}, "mcp__selfmodel"
        )

    def log_gap(self, what, why):
        return Call("log_gap", {"what": what, "why": why}, "mcp__selfmodel")

    def delegate(self, task):
        # The sub-agent ends with its parent, so each is given something to do while the other starts.
        return [Call("spawn_agent", {"message": task}, "multi_agent_v1"), self.shell("sleep 5"), self.shell("sleep 5")]

    def skills_in(self, request):
        return set(re.findall(r"^- (.+?): .*\(file: ", text_of(request), re.MULTILINE))


class Gemini(Program):
    target, executable, skill_folder = "gemini", "gemini", ".gemini/skills"
    prompt_arguments = ("--model", "gemini-2.5-flash", "--prompt")

    def configure(self):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": MADE_UP_KEY}
        self.env["GITHUB_SHA"] = "0" * 40  # As in CI, where it hides variables from hooks and commands.
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        write(self.home / ".gemini/settings.json", settings)

    def consent(self):
        write(self.home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def allow(self, *programs):
        path = self.project / ".gemini/settings.json"
        settings = json.loads(path.read_text())
        settings["tools"]["allowed"] += [f"run_shell_command({each})" for each in programs]
        write(path, settings)

    def delegate(self, task):
        done = Call("complete_task", {"result": {"response": "Done."}})
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": task}), done]
