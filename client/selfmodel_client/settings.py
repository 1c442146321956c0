"""Which server, key and host the client works for, and where it keeps their files."""

import hashlib
import os
import socket
from pathlib import Path

PROGRAMS = {"claude-code": "Claude Code", "openclaw": "OpenClaw", "codex": "Codex", "gemini": "Gemini CLI"}
CAPABILITIES_FILE = "capabilities.md"
VARIABLES = ("SELFMODEL_URL", "SELFMODEL_KEY", "SELFMODEL_HOST", "SELFMODEL_DIR")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


class Settings:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        host: str | None = None,
        directory: str | os.PathLike[str] | None = None,
        session: str | None = None,
        program: str = "",
    ) -> None:
        self.url = _given(url, "SELFMODEL_URL").rstrip("/").removesuffix("/v1")
        self.key = _given(key, "SELFMODEL_KEY")
        self.host = _given(host, "SELFMODEL_HOST") or socket.gethostname()
        self.session = (session or "").strip()
        self.program = program  # This is the agent program that is asking, or "" if it is not known.
        self.directory = Path(directory or os.environ.get("SELFMODEL_DIR") or "~/.selfmodel").expanduser().absolute()
        self.server_dir = self.directory / "servers" / digest(self.url, self.key)
        self.host_dir = self.server_dir / "hosts" / digest(self.host.casefold())

    @property
    def host_and_session(self) -> dict[str, str]:
        return {"host": self.host, "sessionId": self.session} if self.session else {"host": self.host}


def _given(value: str | None, variable: str) -> str:
    return (value or os.environ.get(variable, "")).strip()
