"""Whether an agent can do something on a host."""

from inventory.checks.checking import is_ruled_out, log_lacks, rank_approaches

__all__ = ["is_ruled_out", "log_lacks", "rank_approaches"]
