"""What failures go with: a capability, a host, a model or a point in time. Pure functions, which need no Django."""

from reliability.diagnosis.candidates import HANDICAP
from reliability.diagnosis.findings import CapabilityChange, Finding, Kind, Observation
from reliability.diagnosis.search import ALPHA, MOST_FINDINGS, diagnose

Change = CapabilityChange  # Its name in release 1.

__all__ = [
    "ALPHA",
    "HANDICAP",
    "MOST_FINDINGS",
    "CapabilityChange",
    "Change",
    "Finding",
    "Kind",
    "Observation",
    "diagnose",
]
