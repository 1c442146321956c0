"""Models, hosts, runs, label values or agents side by side, like with like."""

from reliability.comparing.hosts import host_merits
from reliability.comparing.ranking import rank
from reliability.comparing.rivals import LABEL, label_names
from reliability.comparing.standings import Standing, Standings, compare
from reliability.comparing.units import Attempt
from reliability.comparing.wording import interval_of, points

__all__ = [
    "LABEL",
    "Attempt",
    "Standing",
    "Standings",
    "compare",
    "host_merits",
    "interval_of",
    "label_names",
    "points",
    "rank",
]
