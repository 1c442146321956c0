"""Connecting each agent program. All edits are worked out before any is made, so an error changes nothing."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from selfmodel_client.checks.commands import Command
from selfmodel_client.integrations.edits import OUR_HOOK, SIGNATURE, Edit

_INSTALL_MARKERS = ("settings.json", "hooks.json", "openclaw.plugin.json", "skills/selfmodel/SKILL.md")


class Integration(Protocol):
    """The module of each agent program has these members."""

    CONSENT: str  # This tells the user what is left to do after an install.

    def folder_for(self, user: bool) -> Path:
        """Return the folder that holds our files for this program."""

    def plan(self, *, for_user: bool, wanted: bool) -> list[Edit]:
        """Return the edit to each file that connects the program, or disconnects it if not `wanted`."""

    def obstacle(self, *, for_user: bool) -> str:
        """Say which of the agent's own settings is in the way, and how to fix that. Return "" if none is."""

    def command_of(self, event: dict[str, Any]) -> Command | None:
        """Return the shell command that the event tells of, if any."""


def integration(program: str) -> Integration:
    return cast(Integration, import_module(f"selfmodel_client.integrations.{program.replace('-', '_')}"))


def changes(program: str, *, for_user: bool, wanted: bool) -> list[Edit]:
    return [edit for edit in integration(program).plan(for_user=for_user, wanted=wanted) if edit.before != edit.after]


def is_installed(program: str, *, for_user: bool) -> bool:
    """Say whether any part of an install is present."""
    folder = integration(program).folder_for(for_user)
    paths = [folder / name for name in _INSTALL_MARKERS if (folder / name).is_file()]
    return any(
        SIGNATURE in text or OUR_HOOK.search(text) for text in (path.read_text("utf-8", "replace") for path in paths)
    )


def missing_parts(program: str, *, for_user: bool) -> list[Path]:
    """Return the files that an install would change.

    Markdown files are left out, since the agent works without them.
    """
    return [edit.path for edit in changes(program, for_user=for_user, wanted=True) if edit.path.suffix != ".md"]
