"""Whether an agent can do something on a host."""

from inventory.checks.checking import log_lacks, rank_approaches

__all__ = ["log_lacks", "rank_approaches"]
