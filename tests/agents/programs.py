"""The four real agent programs, each in a throwaway home and pointed at the scripted model."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import termios
import threading
import time
import uuid
from contextlib import closing, contextmanager, nullcontext, suppress
from http.client import HTTPConnection
from pathlib import Path

from tests.agents.scripted_model import REFUSAL, Call
from tests.live import free_port, wait_until

INSTALLED = Path(__file__).resolve().parents[2] / ".agent-programs"
HOST = "build-03"
MADE_UP_KEY = "not-a-real-key"
ERASE_LINE = b"\x15"
LIST_CODEX_HOOKS = """
import json, pathlib
from selfmodel_client.inventory.probes.agent_lists import ask_codex
print(json.dumps(ask_codex("hooks", pathlib.Path.cwd())))
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


def add_to(path, **settings):
    write(path, (json.loads(path.read_text()) if path.exists() else {}) | settings)


def one_hook(event, command):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)


def text_of(request):
    return "\n".join(strings_in(request))


def drain(descriptor, shown):
    with suppress(OSError), os.fdopen(descriptor, "rb", buffering=0) as stream:
        while chunk := stream.read(65_536):
            shown += chunk


class Program:
    target = ""  # Its name for `selfmodel install`.
    executable = ""
    skill_folder = ""  # In a project.
    needs_consent = True
    unattended = ()  # The options with which a user lets the model work without asking.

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

    def prompt(self, *script, options=()):
        """Runs one prompt, in which the model makes these calls. Returns the requests that the model got."""
        self.model.script, self.model.requests = list(script), []
        self.run(self.executable, *options, *self.prompt_arguments, "Do the work.")
        assert not self.model.script
        return self.model.requests

    def new_session(self):
        """Makes the next prompt start a session, where that is not the default."""

    def continued(self):
        """Makes each later prompt continue the last session."""
        self.prompt_arguments = (*self.continuing, *self.prompt_arguments)

    def consent(self):
        """Does what `install` leaves to the user."""

    def running(self):
        """Whatever must run beside the program for it to have all its features."""
        return nullcontext()

    def allow(self, *programs):
        """Lets the model run these without asking, as a user would for their own work."""

    def add_own_hook(self, command):
        """Gives the user a hook of their own on an event that ours uses too."""

    def tools_in(self, request):
        return {tool.get("name") or tool["type"] for tool in request["tools"]}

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
    prompt_arguments, continuing = ("-p",), ("--continue",)
    unattended = ("--permission-mode", "acceptEdits")

    def configure(self):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": MADE_UP_KEY}
        self.env |= {"CLAUDE_CODE_TMPDIR": self.env["TMPDIR"], "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        self.env |= {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1"}

    def consent(self):
        write(self.home / ".claude.json", {"projects": {str(self.project): {"hasTrustDialogAccepted": True}}})

    def allow(self, *programs):
        add_to(self.home / ".claude/settings.json", permissions={"allow": [f"Bash({each} *)" for each in programs]})

    def add_own_hook(self, command):
        add_to(self.home / ".claude/settings.json", hooks=one_hook("UserPromptSubmit", command))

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

    def new_session(self):
        self.prompt_arguments = (*self.prompt_arguments[:-2], uuid.uuid4().hex, "--message")

    def _gateway_is_ready(self):
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        return False

    def shell(self, command):
        return Call("exec", {"command": command})

    def delegate(self, task):
        return [Call("tool_call", {"id": "sessions_spawn", "args": {"task": task}})]


class Codex(Program):
    target, executable, skill_folder = "codex", "codex", ".agents/skills"
    prompt_arguments = ("exec", "--sandbox", "workspace-write")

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
        self._trust(f"[projects.{json.dumps(str(self.project))}]", 'trust_level = "trusted"')
        for hook in json.loads(self.run(sys.executable, "-c", LIST_CODEX_HOOKS)):
            self._trust(f"[hooks.state.{json.dumps(hook['key'])}]", f'trusted_hash = "{hook["currentHash"]}"')

    def continued(self):
        self.prompt_arguments += ("resume", "--last")

    def _trust(self, header, line):
        if header not in (text := self.settings.read_text()):
            self.settings.write_text(f"{text}{header}\n{line}\n")

    def add_own_hook(self, command):
        add_to(self.home / ".codex/hooks.json", hooks=one_hook("UserPromptSubmit", command))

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
    continuing = ("--resume", "latest")
    unattended = ("--approval-mode", "yolo")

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
        rule = f'toolName = "run_shell_command"\ncommandPrefix = {json.dumps(programs)}\ndecision = "allow"'
        write(self.home / ".gemini/policies/own.toml", f"[[rule]]\n{rule}\npriority = 100\n")

    def add_own_hook(self, command):
        add_to(self.home / ".gemini/settings.json", hooks=one_hook("BeforeAgent", command))

    def tools_in(self, request):
        return {tool["name"] for group in request["tools"] for tool in group["functionDeclarations"]}

    def converse(self, *script, options=(), then=()):
        """Like `prompt`, but on a terminal, where Gemini CLI has other rules. Nobody answers its questions.

        Each function in `then` returns a further prompt to type, or `/clear`.
        """
        self.model.script, self.model.requests = list(script), []
        command = ["gemini", *options, *self.prompt_arguments[:-1], "--prompt-interactive", "Do the work."]
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, 120))
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        environment = {name: value for name, value in self.env.items() if name != "GITHUB_SHA"}
        session = subprocess.Popen(command, cwd=self.project, env=environment, start_new_session=True, **streams)
        os.close(terminal)
        self.shown = bytearray()
        threading.Thread(target=drain, args=(screen, self.shown), daemon=True).start()
        try:
            wait_until(lambda: len(self.model.requests) > len(script) - script.count(REFUSAL), seconds=180)
            for next_prompt in then:
                self._type(screen, next_prompt())
        finally:
            os.killpg(session.pid, signal.SIGKILL)
            session.wait()
        return self.model.requests

    def _type(self, screen, text):
        def transcripts():  # Listing the skills leaves a transcript too.
            return {each for each in self.home.glob(".gemini/tmp/*/chats/session-*") if "skills" not in each.name}

        def is_shown():  # Keys are lost while `/clear` is at work.
            for keys in (ERASE_LINE, text.encode()):
                os.write(screen, keys)
                time.sleep(1)  # Keys that come at once are taken for pasted text, in which Enter sends nothing.
            return text.encode() in self.shown

        def is_taken():
            os.write(screen, b"\r")
            time.sleep(1)
            return transcripts() - before if text == "/clear" else text in text_of(self.model.requests[-1])

        before = transcripts()
        wait_until(is_shown, seconds=180)
        wait_until(is_taken, seconds=180)

    def delegate(self, task):
        done = Call("complete_task", {"result": {"response": "Done."}})
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": task}), done]
