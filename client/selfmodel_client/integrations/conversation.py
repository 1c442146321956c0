"""Whether the model still has the block in its context, where each copy would be paid for with every request."""

from __future__ import annotations

import mmap
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from selfmodel_client.settings import Settings, digest
from selfmodel_client.storage import forget_old_states, read_state, write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A program writes these to its transcript when it replaces the conversation with a summary, or takes a prompt back.
_CUT_MARKS = {
    "claude-code": [b'"compact_boundary"'],
    "codex": [b'"type":"compacted"'],
    "gemini": [b"<state_snapshot>", b'"$rewindTo"'],
}
_COUNT = r" \(\d[\d,]*(?:% reliable, [\d,]+ samples?| sessions?| alike|×|%)\)"


class Conversation:
    def __init__(self, settings: Settings, event: dict[str, Any]) -> None:
        self._settings = settings
        self._transcript = str(event.get("transcript_path") or "")
        self._path = settings.host_dir / "told" / f"{digest(settings.session, str(event.get('agent_id') or ''))}.json"

    def holds(self, block: str) -> bool:
        return self._held_gist == _gist(block)

    def is_untold(self) -> bool:
        return self._held_gist is None

    def note_told(self, block: str) -> None:
        size = 0
        with suppress(OSError):
            size = Path(self._transcript).stat().st_size if self._transcript else 0
        with suppress(OSError):  # The next prompt is then told again.
            write_state(self._path, {"gist": _gist(block), "since": size})
            forget_old_states(self._path.parent)

    @cached_property
    def _held_gist(self) -> str | None:
        told = read_state(self._path) if self._settings.session else {}
        return told["gist"] if told and not self._was_cut(told["since"]) else None

    def _was_cut(self, since: int) -> bool:
        with (
            suppress(OSError, ValueError),
            Path(self._transcript).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            return len(text) < since or any(text.find(mark, since) >= 0 for mark in _CUT_MARKS[self._settings.program])
        return False


def _gist(block: str) -> str:
    """Counts and their order move with nearly every turn, and are not worth another copy."""
    return digest(*sorted(re.sub(_COUNT, "", block).splitlines()))
