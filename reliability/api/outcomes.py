from collections.abc import Sequence
from functools import cache
from http import HTTPStatus

from django.http import HttpResponse
from ninja import Router

from inventory.agents import ApiRequest
from reliability.domains import StateReader, weak_domain_names
from reliability.recording import Entry, Report, record_outcomes, record_together
from reliability.schemas import Batch, BatchReceipt, Outcome, OutcomeReceipt
from selfmodel_common.api import replies
from selfmodel_common.errors import Refusal

router = Router(tags=["Reliability"], by_alias=True)

POOLED = "selfmodel.pooled"  # In the META of a request whose outcome the server will record together with others.


class PendingReceipt(HttpResponse):
    """Stands in for the reply to an outcome that has been checked, and is not yet stored."""

    def __init__(self, report: Report) -> None:
        super().__init__(status=HTTPStatus.ACCEPTED)
        self.report = report


@router.post("/self-model/outcome", response=replies(OutcomeReceipt))
def record_an_outcome(request: ApiRequest, body: Outcome) -> OutcomeReceipt | PendingReceipt:
    """A 200 means that the sample, the score and the lessons are on disk."""
    report = Report(request.auth, body)
    if POOLED in request.META:
        return PendingReceipt(report)
    [receipt] = receipts_for([report])
    if isinstance(receipt, Refusal):
        raise receipt
    return receipt


def receipts_for(reports: Sequence[Report]) -> list[OutcomeReceipt | Refusal]:
    """Record them, and then read once what several of their receipts need."""
    results = record_together(reports)
    weak_domains, states = cache(weak_domain_names), StateReader()

    def receipt(entry: Entry) -> OutcomeReceipt:
        return OutcomeReceipt(
            sample_id=entry.sample_id,
            duplicate=entry.duplicate,
            domain=entry.domain.name,
            weak_domains=weak_domains(entry.domain.agent_id),
            domains={entry.domain.name: states.of(entry.domain, entry.totals_after, entry.outcome.session_id)},
        )

    return [receipt(result) if isinstance(result, Entry) else result for result in results]


@router.post("/self-model/outcomes", response=replies(BatchReceipt))
def record_a_batch(request: ApiRequest, body: Batch) -> BatchReceipt:
    """All or nothing."""
    try:
        entries = record_outcomes(agent_id=request.auth.agent_id, outcomes=body.outcomes, reporter=request.auth.name)
    except Refusal as refusal:
        refusal.field = f"outcomes.{refusal.position}.{refusal.field}"
        raise
    duplicates = sum(entry.duplicate for entry in entries)
    return BatchReceipt(recorded=len(entries) - duplicates, duplicates=duplicates)
