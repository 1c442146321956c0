"""Transcripts as each program writes them, cut down to what matters. tests/agents reads the real ones."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta

import zstandard

MODEL, TOKENS = "m-1", 100
START = datetime(2026, 3, 2, 9, tzinfo=UTC)

UNUSED = ("ruff check .", 1, "app.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.")
CLEAN = ("ruff check .", 0, "All checks passed!")
RED = ("pytest 2>&1 | tail -3", 0, "FAILED test_cart.py::test_total - assert 1 == 2\n1 failed, 3 passed in 0.02s")
GREEN = ("pytest", 0, "4 passed in 0.02s")


class Transcript:
    """One session. A command is its line, status and output. Each method rewrites the file, and returns the session."""

    def __init__(self, machine, *, day=0, folder=None, session=None, start=START):
        self.home, self.folder = machine.home, str(folder or machine.work)
        self.session, self.clock, self.lines = session or str(uuid.uuid4()), start + timedelta(days=day), []
        self.begin()

    def turn(self, *commands, ended=True):
        self.prompt()
        for command in commands:
            self.command(uuid.uuid4().hex, *command)
        if ended:
            self.end()
        return self.save()

    def now(self):
        self.clock += timedelta(seconds=1)
        return f"{self.clock:%Y-%m-%dT%H:%M:%S}.000Z"

    def begin(self):
        pass

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self.lines))
        return self

    def tell(self, machine, name, **fields):
        return machine.hook(name, self.program, session_id=self.session, transcript_path=str(self.path), **fields)


class ClaudeCode(Transcript):
    program = "claude-code"

    @property
    def path(self):
        return self.home / ".claude/projects" / self.folder.replace("/", "-") / f"{self.session}.jsonl"

    def add(self, kind, content, message=None, **fields):
        common = {"uuid": uuid.uuid4().hex, "sessionId": self.session, "timestamp": self.now(), "cwd": self.folder}
        self.lines.append({"type": kind, **common, "message": {"content": content, **(message or {})}, **fields})

    def reply(self, block, **fields):
        usage = {"input_tokens": 10, "output_tokens": 20, "cache_read_input_tokens": 70}
        message = {"id": uuid.uuid4().hex, "model": MODEL, "usage": usage, **fields}
        for each in ({"type": "thinking", "thinking": ""}, block):
            self.add("assistant", [each], message)

    def prompt(self):
        self.add("user", "Do the work.")

    def tool(self, id, name, arguments, text, **fields):
        self.reply({"type": "tool_use", "id": id, "name": name, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": fields.pop("is_error", False)}
        self.add("user", [result], **fields)

    def command(self, id, line, status, output):
        text = f"Exit code {status}\n{output}" if status else output
        self.tool(id, "Bash", {"command": line}, text, is_error=status != 0)

    def end(self):
        self.reply({"type": "text", "text": "Done."}, stop_reason="end_turn")

    def interrupt(self):
        self.add("user", [{"type": "text", "text": "[Request interrupted by user]"}])
        return self.save()

    def compact(self):
        self.lines.append({"type": "system", "subtype": "compact_boundary"})
        self.save()


class Codex(Transcript):
    program = "codex"

    @property
    def path(self):
        return self.home / f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{self.session}.jsonl"

    def add(self, kind, **payload):
        self.lines.append({"timestamp": self.now(), "type": kind, "payload": payload})

    def begin(self):
        self.used = 0
        self.add("session_meta", id=self.session, cwd=self.folder)

    def count(self):
        self.used += TOKENS
        info = {"total_token_usage": {"total_tokens": self.used}, "last_token_usage": {"total_tokens": TOKENS}}
        for _ in range(2):
            self.add("event_msg", type="token_count", info=info)

    def prompt(self):
        self.add("event_msg", type="task_started", turn_id=uuid.uuid4().hex)
        self.add("turn_context", model=MODEL)

    def command(self, id, line, status, output):
        self.add(
            "response_item", type="function_call", name="exec_command", call_id=id, arguments=json.dumps({"cmd": line})
        )
        item = {"id": id, "command": ["/bin/bash", "-c", line], "exit_code": status, "aggregated_output": output}
        self.add("event_msg", type="item_completed", item={"type": "CommandExecution", **item})
        told = f"Wall time: 0.1 seconds\nProcess exited with code {status}\nOutput:\n{output}"
        self.add("response_item", type="function_call_output", call_id=id, output=told)
        self.count()

    def end(self):
        self.count()
        self.add("event_msg", type="task_complete")

    def interrupt(self):
        self.add("event_msg", type="turn_aborted")
        return self.save()

    def compact(self):
        self.add("compacted", message="")
        self.save()


class Gemini(Transcript):
    program = "gemini"

    @property
    def path(self):
        return self.home / ".gemini/tmp" / self.folder.replace("/", "-") / f"chats/session-{self.session}.jsonl"

    def add(self, kind, content, id=None, **fields):
        self.lines.append(
            {"id": id or uuid.uuid4().hex, "timestamp": self.now(), "type": kind, "content": content, **fields}
        )
        self.lines.append({"$set": {"lastUpdated": self.now()}})

    def begin(self):
        self.lines.append({"sessionId": self.session, "projectHash": "0", "kind": "main"})
        self.add("user", [{"text": "<session_context>"}])
        self.save()
        (self.path.parent.parent / ".project_root").write_text(self.folder)

    def prompt(self):
        self.add("user", [{"text": "Do the work."}])

    def command(self, id, line, status, output):
        told = f"Output: {output or '(empty)'}" + f"\nExit Code: {status}" * bool(status) + "\nProcess Group PGID: 7"
        result = [{"functionResponse": {"response": {"output": f"<untrusted_context>\n{told}\n</untrusted_context>"}}}]
        call = {"id": id, "name": "run_shell_command", "args": {"command": line}}
        for calls in (None, [call], [call | {"status": "success", "result": result}]):
            self.add("gemini", "", id, model=MODEL, tokens={"total": TOKENS}, toolCalls=calls)
        self.add("user", result)

    def end(self):
        self.add("gemini", "Done.", model=MODEL, tokens={"total": TOKENS})

    def interrupt(self):
        self.add("info", "Request cancelled.")
        return self.save()

    def compact(self):
        self.add("user", [{"text": "<state_snapshot>"}])
        self.save()

    def rewind(self):
        self.lines.append({"$rewindTo": self.lines[1]["id"]})
        self.save()


class OpenClaw(Transcript):
    program = "openclaw"

    @property
    def path(self):
        return self.home / ".openclaw/agents/main/agent/openclaw-agent.sqlite"

    def add(self, role, content, **fields):
        message = {"role": role, "content": content, **fields}
        self.lines.append({"type": "message", "id": uuid.uuid4().hex[:8], "timestamp": self.now(), "message": message})

    def begin(self):
        self.lines.append({"type": "session", "id": self.session, "cwd": self.folder})

    def prompt(self):
        self.add("user", "Do the work.")

    def tool(self, id, name, arguments, **details):
        call = {"type": "toolCall", "id": id, "name": name, "arguments": arguments}
        self.add("assistant", [call], model=MODEL, usage={"totalTokens": TOKENS}, stopReason="toolUse")
        self.add("toolResult", [], toolCallId=id, toolName=name, details=details)

    def command(self, id, line, status, output):
        output += f"\n\n(Command exited with code {status})" * bool(status)
        self.tool(id, "exec", {"command": line}, status="completed", exitCode=status, aggregated=output)

    def end(self):
        self.add("assistant", "Done.", model=MODEL, usage={"totalTokens": TOKENS}, stopReason="stop")

    def interrupt(self):
        self.add("assistant", [], stopReason="aborted")
        return self.save()

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as database, database:
            columns = "session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq)"
            database.execute(f"CREATE TABLE IF NOT EXISTS transcript_events ({columns})")
            for seq, text in enumerate(map(json.dumps, self.lines)):
                stored = (None, zstandard.compress(text.encode())) if seq % 3 == 0 else (text, None)
                database.execute("REPLACE INTO transcript_events VALUES (?, ?, ?, ?)", (self.session, seq, *stored))
        return self


FORMATS = [ClaudeCode, Codex, Gemini, OpenClaw]


def repository(folder, remote=""):
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git/config").write_text(f'[core]\n\tbare = false\n[remote "origin"]\n\turl = {remote}\n' * bool(remote))
    return folder
