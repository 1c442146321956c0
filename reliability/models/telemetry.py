"""Data that arrives by OpenTelemetry. Only the rules last: the rest is kept for days, and samples are made from it."""

from django.db import models
from django.db.models import Q

from inventory.models import Agent


class OtlpExport(models.Model):
    """One OTLP request that was received."""

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="otlp_exports")
    digest = models.CharField(max_length=32)
    received_at = models.DateTimeField(db_index=True)
    spans = models.PositiveIntegerField()
    logs = models.PositiveIntegerField()
    rejected = models.PositiveIntegerField()
    problem = models.TextField(help_text="What was wrong with it, or with the first records rejected")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "digest"], name="one_export_per_body")]


class SpanFacts(models.Model):
    """The few attributes of a span that its evaluations will need. Prompts and completions are never stored."""

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="+")
    trace_id = models.CharField(max_length=32)
    span_id = models.CharField(max_length=16)
    parent_id = models.CharField(max_length=16)
    alias = models.CharField(max_length=32, db_default="", default="", help_text="A digest of its response or session")
    is_model_call = models.BooleanField()
    facts = models.JSONField()
    received_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "trace_id", "span_id"], name="facts_once_per_span")]
        indexes = [models.Index(fields=["alias", "agent"], name="span_by_alias")]


class TracedResult(models.Model):
    """A result from a span or an evaluation, with whether it became an outcome and, if not, why."""

    class Kind(models.TextChoices):
        EVALUATION = "evaluation"
        SPAN = "span", "Spans with selfmodel.success"
        CRASH = "crash", "Agent spans that ended in error"

    class Fate(models.TextChoices):
        COUNTED = "counted", "Became an outcome"
        WAITING = "waiting", "Waiting for its span"
        NEEDS_MARK = "needs_mark", "A number with no pass mark"
        BARE_LABEL = "bare_label", "A label that says neither pass nor fail"
        NO_RESULT = "no_result", "The evaluator failed, or gave no result"
        IGNORED = "ignored", "Ignored by a reviewer"
        NO_DOMAIN = "no_domain", "No domain: set selfmodel.domain, or domain in metadata"
        ONLY_CRASHES = "no_verdicts", "Its domain gets no other results, and crashes alone would read 0%"
        JUDGED = "judged", "The same run has counted already"
        STOPPED = "stopped", "Paused or cancelled, which is no failure"
        REFUSED = "refused", "Refused"

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="traced_results")
    external_id = models.TextField(help_text="The id of its sample")
    trace_id = models.CharField(max_length=32)
    span_id = models.CharField(max_length=16)
    alias = models.CharField(max_length=32, db_default="", default="", help_text="Of the span that it seeks")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.TextField(help_text="An evaluation's")
    label = models.TextField()
    score = models.FloatField(null=True)
    facts = models.JSONField(help_text="The fields of its outcome, for as long as it may still become one")
    reporter = models.TextField()
    occurred_at = models.DateTimeField()
    received_at = models.DateTimeField(db_index=True)
    fate = models.CharField(max_length=11, choices=Fate)
    problem = models.TextField()
    due_at = models.DateTimeField(null=True, help_text="When its fate is to be decided again")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "external_id"], name="one_result_per_id")]
        indexes = [
            models.Index(fields=["agent", "trace_id"], name="result_by_trace"),
            models.Index(fields=["agent", "due_at"], name="result_by_due_time", condition=Q(due_at__isnull=False)),
        ]


class EvaluationRule(models.Model):
    """What a reviewer decided about the evaluations of one name."""

    agent = models.ForeignKey(Agent, models.PROTECT, db_index=False, related_name="evaluation_rules")
    name = models.TextField()
    pass_mark = models.FloatField(null=True)
    lower_is_better = models.BooleanField(default=False)
    ignored = models.BooleanField(default=False)
    set_by = models.TextField()
    applied_up_to = models.BigIntegerField(null=True, help_text="The last kept result decided by it. Null when all are")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="one_rule_per_evaluation")]

    def passes(self, score: float) -> bool | None:
        if self.pass_mark is None:
            return None
        return score <= self.pass_mark if self.lower_is_better else score >= self.pass_mark
