"""Which agent program, and which of its sessions, this process works for.

A hook is told. A shell or an MCP server reads it from the environment or, where the agent exports none, from a note
that the hook has left under the agent's process.
"""

import os
from contextlib import suppress
from pathlib import Path

from selfmodel_client.settings import Settings, digest
from selfmodel_client.storage import forget_old_states, read_state, write_state

# A variable that marks the program's shell, and one that may hold its session.
_VARIABLES = {
    "claude-code": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "openclaw": ("OPENCLAW_SHELL", "SELFMODEL_OPENCLAW_SESSION"),
    "codex": ("CODEX_THREAD_ID", "CODEX_THREAD_ID"),
    "gemini": ("GEMINI_CLI", "GEMINI_SESSION_ID"),
}
_SHELLS = {"sh", "ash", "dash", "bash", "zsh", "fish", "cmd", "powershell", "pwsh", "selfmodel"}


def session_of_shell() -> tuple[str, str]:
    """The program and the session. Either is empty if it is not known."""
    exported = {
        program: os.environ.get(session, "")
        for program, (mark, session) in _VARIABLES.items()
        if os.environ.get(mark) or os.environ.get(session)
    }
    if len(exported) == 1 and all(exported.values()):
        return exported.popitem()
    # An agent that another has started inherits its variables too.
    program, session = _remembered_session() if exported else ("", "")
    if program in exported:
        return program, exported[program] or session
    return exported.popitem() if len(exported) == 1 else ("", "")


def session_of_mcp_server() -> tuple[str, str]:
    """The note comes first, since an MCP server may outlive the session whose variables it was started with."""
    program, session = _remembered_session()
    return (program, session) if session else session_of_shell()


def remember_session(settings: Settings) -> None:
    if agent := next((path for name, path in _ancestors() if name not in _SHELLS), None):
        with suppress(OSError):
            write_state(agent, {"program": settings.program, "session": settings.session})
            forget_old_states(agent.parent)


def _remembered_session() -> tuple[str, str]:
    note = next(filter(None, (read_state(path) for _, path in _ancestors())), {})
    return note.get("program", ""), note.get("session", "")


def _ancestors() -> list[tuple[str, Path]]:
    """Each one's name and the place for its note, nearest first."""
    import psutil

    folder, found = Settings().directory / "processes", []
    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            name = process.name().lower().removesuffix(".exe")
            found.append((name, folder / f"{digest(str(process.pid), str(process.create_time()))}.json"))
    return found
