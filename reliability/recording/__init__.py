"""The one way in for samples, and the replay that keeps their scores right."""

from reliability.recording.missing import void_gap_reports
from reliability.recording.outcomes import MAX_DOMAINS, Entry, record_outcomes, recording
from reliability.recording.pooling import record_pooled
from reliability.recording.rescoring import rescore
from reliability.recording.verifying import disagreements

__all__ = [
    "MAX_DOMAINS",
    "Entry",
    "disagreements",
    "record_outcomes",
    "record_pooled",
    "recording",
    "rescore",
    "void_gap_reports",
]
