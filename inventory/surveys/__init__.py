"""What a host was found to have, and how fresh that is."""

from inventory.surveys.freshness import freshness_of
from inventory.surveys.holdings import Holdings, last_listings, snapshots_having, snapshots_lacking, what_differs
from inventory.surveys.in_force import (
    HostState,
    coverage_by_host,
    host_state,
    latest_of_each_session,
    snapshot_in_force,
)
from inventory.surveys.missing import found_only_elsewhere
from inventory.surveys.reading import describe_inventory, difference_between, inventory_markdown, search
from inventory.surveys.recording import record_survey

__all__ = [
    "Holdings",
    "HostState",
    "coverage_by_host",
    "describe_inventory",
    "difference_between",
    "found_only_elsewhere",
    "freshness_of",
    "host_state",
    "inventory_markdown",
    "last_listings",
    "latest_of_each_session",
    "record_survey",
    "search",
    "snapshot_in_force",
    "snapshots_having",
    "snapshots_lacking",
    "what_differs",
]
