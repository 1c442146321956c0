"""Writing files so that each is whole or absent, even after a crash or beside another writer."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import Any

LOCK_WAIT = 15
SESSIONS_KEPT = 200


def write_file(path: Path, text: str) -> None:
    """Replace the file in one step. A link stays a link, and permissions are kept."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _flush_folder(path.parent)


def write_state(path: Path, state: object) -> None:
    _make_private_folder(path.parent)
    write_file(path, json.dumps(state))


def read_state(path: Path) -> dict[str, Any]:
    """Return what `write_state` saved, or {} if the file is missing or damaged."""
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return state if isinstance(state, dict) else {}


def forget_old_states(folder: Path) -> None:
    """Keep only the newest state files in a folder that gains a file with each session."""
    with suppress(FileNotFoundError):  # Another process may be deleting the same files.
        for path in sorted(folder.glob("*.json"), key=lambda path: path.stat().st_mtime)[:-SESSIONS_KEPT]:
            path.unlink()


def locked(path: Path) -> AbstractContextManager[object]:
    """Hold the lock of one state file. The lock is released if its process dies."""
    from filelock import FileLock

    _make_private_folder(path.parent)
    return FileLock(path.with_suffix(".lock"), timeout=LOCK_WAIT)


def _make_private_folder(folder: Path) -> None:
    ignore_file = folder / ".gitignore"  # SELFMODEL_DIR is often inside a workspace that gets committed.
    if not ignore_file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Some mounted folders have no permissions to set.
            folder.chmod(0o700)
        ignore_file.write_text("*\n")


def _flush_folder(folder: Path) -> None:
    """Make a rename in the folder survive a power cut, where the system allows that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
