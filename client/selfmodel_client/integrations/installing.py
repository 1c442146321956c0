"""Connecting each agent program. All edits are worked out before any is made, so an error changes nothing."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from selfmodel_client.integrations.edits import OUR_HOOK, SIGNATURE, Edit
from selfmodel_client.outcomes.turns import Command

_INSTALL_MARKERS = ("settings.json", "hooks.json", "openclaw.plugin.json", "skills/selfmodel/SKILL.md")


class Integration(Protocol):
    """What each agent's module has."""

    CONSENT: str  # The step after an install that is the user's own.

    def folder_for(self, user: bool) -> Path:
        """Where the files are that show it to be installed."""

    def plan(self, *, for_user: bool, wanted: bool) -> list[Edit]:
        """Each of its files as it is, and as it would be once connected or, if not `wanted`, disconnected."""

    def obstacle(self, *, for_user: bool) -> str:
        """What in the agent's own settings keeps the connection from working, and how to clear it."""

    def command_of(self, event: dict[str, Any]) -> Command | None: ...

    def model_of(self, event: dict[str, Any]) -> str: ...


def integration(program: str) -> Integration:
    return cast(Integration, import_module(f"selfmodel_client.integrations.{program.replace('-', '_')}"))


def changes(program: str, *, for_user: bool, wanted: bool) -> list[Edit]:
    return [edit for edit in integration(program).plan(for_user=for_user, wanted=wanted) if edit.before != edit.after]


def is_installed(program: str, *, for_user: bool) -> bool:
    """Even in part."""
    folder = integration(program).folder_for(for_user)
    paths = [folder / name for name in _INSTALL_MARKERS if (folder / name).is_file()]
    return any(
        SIGNATURE in text or OUR_HOOK.search(text) for text in (path.read_text("utf-8", "replace") for path in paths)
    )


def missing_parts(program: str, *, for_user: bool) -> list[Path]:
    """The files that an install would change, apart from texts that the agent can do without."""
    return [edit.path for edit in changes(program, for_user=for_user, wanted=True) if edit.path.suffix != ".md"]
