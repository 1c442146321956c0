"""What failures go with: a capability, host, model, label or point in time. Pure functions, which need no Django."""

from reliability.diagnosis.candidates import FEWEST_SAMPLES, HANDICAP
from reliability.diagnosis.findings import CapabilityChange, Finding, Kind, Observation
from reliability.diagnosis.search import ALPHA, MOST_FINDINGS, diagnose

Change = CapabilityChange  # Its name in release 1.

__all__ = [
    "ALPHA",
    "FEWEST_SAMPLES",
    "HANDICAP",
    "MOST_FINDINGS",
    "CapabilityChange",
    "Change",
    "Finding",
    "Kind",
    "Observation",
    "diagnose",
]
