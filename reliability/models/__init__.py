from reliability.models.alerts import Alert, AlertQuerySet
from reliability.models.assessments import StoredAssessment, StoredStretch
from reliability.models.channels import Channel, Delivery
from reliability.models.imports import Import, ImportPiece
from reliability.models.outcomes import (
    Domain,
    DomainName,
    DomainQuerySet,
    Lesson,
    LessonQuerySet,
    Position,
    Run,
    Sample,
    Totals,
    Wording,
    decode_labels,
    encode_labels,
    encode_results,
)
from reliability.models.reviews import LogEntry, Review
from reliability.models.telemetry import EvaluationRule, OtlpExport, SpanFacts, TracedResult

__all__ = [
    "Alert",
    "AlertQuerySet",
    "Channel",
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
    "OtlpExport",
    "Position",
    "Review",
    "Run",
    "Sample",
    "SpanFacts",
    "StoredAssessment",
    "StoredStretch",
    "Totals",
    "TracedResult",
    "Wording",
    "decode_labels",
    "encode_labels",
    "encode_results",
]
