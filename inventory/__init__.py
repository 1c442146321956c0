"""What an agent can run on each of its hosts."""

from selfmodel_common.moved import keep_importable

keep_importable(
    __name__,
    checking="inventory.checks.checking",
    errors="selfmodel_common.errors",
    gap_file="inventory.gaps.importing",
    locking="inventory.agents.locking",
    text="selfmodel_common.text",
    wire="inventory.agents.callers",
)
