"""Finding out which agent program, and which of its sessions, this process works for.

A hook gets both from its event. A shell command or an MCP server reads them from the environment. Where the agent
exports no session, they read the note that the hook has saved under the agent's process id.
"""

import os
from contextlib import suppress
from pathlib import Path

from selfmodel_client.settings import Settings, digest
from selfmodel_client.storage import forget_old_states, read_state, write_state

# Each program has a variable that marks its shell, and a variable that may hold its session.
_VARIABLES = {
    "claude-code": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "openclaw": ("OPENCLAW_SHELL", "SELFMODEL_OPENCLAW_SESSION"),
    "codex": ("CODEX_THREAD_ID", "CODEX_THREAD_ID"),
    "gemini": ("GEMINI_CLI", "GEMINI_SESSION_ID"),
}
_SHELLS = {"sh", "ash", "dash", "bash", "zsh", "fish", "cmd", "powershell", "pwsh", "selfmodel"}


def session_of_shell() -> tuple[str, str]:
    """Return the program and the session of this shell. Either is empty if it is not known."""
    exported = {
        program: os.environ.get(session, "")
        for program, (mark, session) in _VARIABLES.items()
        if os.environ.get(mark) or os.environ.get(session)
    }
    if len(exported) == 1 and all(exported.values()):
        return exported.popitem()
    # An agent that another agent started has the variables of both, so the hook's note decides.
    program, session = _remembered_session() if exported else ("", "")
    if program in exported:
        return program, exported[program] or session
    return exported.popitem() if len(exported) == 1 else ("", "")


def session_of_mcp_server() -> tuple[str, str]:
    """Prefer the hook's note to the environment, since an MCP server may outlive the session that started it."""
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
    """Return the name of each parent process, nearest first, with the path of its note."""
    import psutil

    folder, found = Settings().directory / "processes", []
    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            name = process.name().lower().removesuffix(".exe")
            found.append((name, folder / f"{digest(str(process.pid), str(process.create_time()))}.json"))
    return found
