"""The models of outcomes and of everything that is derived from them."""

from reliability.models.alerts import Alert, AlertQuerySet
from reliability.models.amendments import Revision, by_rank, changes_in
from reliability.models.assessments import StoredAssessment, StoredStretch
from reliability.models.channels import Channel, Delivery
from reliability.models.corrections import Correction, pack_ids
from reliability.models.imports import Import, ImportPiece, Repeat
from reliability.models.lessons import SINGLED_OUT, Lesson, LessonQuerySet, Wording
from reliability.models.mistakes import Mistake, session_of
from reliability.models.outcomes import (
    SENT_FROM,
    SENT_TO,
    SILENT_AFTER,
    Domain,
    DomainName,
    DomainQuerySet,
    Position,
    Sample,
    Totals,
    decode_labels,
    encode_labels,
    encode_results,
    project_key,
    project_label,
    trace_link,
)
from reliability.models.reviews import LogEntry, Review
from reliability.models.runs import Run, task_key
from reliability.models.telemetry import EvaluationRule, OtlpExport, SpanFacts, TracedResult
from reliability.models.trials import Trial, TrialQuerySet

__all__ = [
    "SENT_FROM",
    "SENT_TO",
    "SILENT_AFTER",
    "SINGLED_OUT",
    "Alert",
    "AlertQuerySet",
    "Channel",
    "Correction",
    "Delivery",
    "Domain",
    "DomainName",
    "DomainQuerySet",
    "EvaluationRule",
    "Import",
    "ImportPiece",
    "Lesson",
    "LessonQuerySet",
    "LogEntry",
    "Mistake",
    "OtlpExport",
    "Position",
    "Repeat",
    "Review",
    "Revision",
    "Run",
    "Sample",
    "SpanFacts",
    "StoredAssessment",
    "StoredStretch",
    "Totals",
    "TracedResult",
    "Trial",
    "TrialQuerySet",
    "Wording",
    "by_rank",
    "changes_in",
    "decode_labels",
    "encode_labels",
    "encode_results",
    "pack_ids",
    "project_key",
    "project_label",
    "session_of",
    "task_key",
    "trace_link",
]
