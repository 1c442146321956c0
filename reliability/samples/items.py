"""Samples as lists and exports show them."""

from reliability.models import Sample
from reliability.samples.ordering import Samples
from reliability.schemas import SampleItem
from reliability.scoring import published


def with_names(samples: Samples) -> Samples:
    # Not a join, which tempts the planner away from the index that gives the order.
    return samples.prefetch_related("agent", "domain", "host", "lesson", "run")


def as_item(sample: Sample) -> SampleItem:
    return SampleItem(
        id=sample.external_id,
        domain=sample.domain.name,
        success=sample.success,
        failure_pattern=sample.failure_pattern or None,
        strategy=sample.strategy or None,
        occurred_at=sample.occurred_at,
        host=sample.host.name if sample.host else None,
        model=sample.model or None,
        session_id=sample.session_id or None,
        note=sample.note or None,
        missing=sample.missing or None,
        voided=sample.voided,
        sample_id=sample.pk,
        score_after=None if sample.score_after is None else published(sample.score_after),
        reported_by=sample.reporter,
        received_at=sample.received_at,
        task=sample.task or None,
        run=sample.run.name if sample.run else None,
        url=sample.link or None,
        held=bool(sample.lesson and sample.lesson.held),
        labels=sample.labels,
    )
