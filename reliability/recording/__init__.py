"""The one way in for samples, and the replay that keeps their scores right."""

from reliability.recording.entries import Entry, Origin, Report
from reliability.recording.limits import MAX_DOMAINS, MAX_WITH_ARCHIVED, room_for_domains, too_many_domains
from reliability.recording.matching import id_conflict
from reliability.recording.missing import void_gap_reports
from reliability.recording.outcomes import record_outcomes, recording
from reliability.recording.pooling import Results, record_each, record_in_turn, record_pooled, record_together
from reliability.recording.queries import KnownSample
from reliability.recording.rescoring import rescore
from reliability.recording.runs import place_in_run
from reliability.recording.verifying import disagreements

__all__ = [
    "MAX_DOMAINS",
    "MAX_WITH_ARCHIVED",
    "Entry",
    "KnownSample",
    "Origin",
    "Report",
    "Results",
    "disagreements",
    "id_conflict",
    "place_in_run",
    "record_each",
    "record_in_turn",
    "record_outcomes",
    "record_pooled",
    "record_together",
    "recording",
    "rescore",
    "room_for_domains",
    "too_many_domains",
    "void_gap_reports",
]
