from http import HTTPStatus

from django.http import HttpResponse
from ninja import Router

from inventory.agents.callers import ApiRequest
from reliability.domains.lookup import weak_domain_names
from reliability.lessons.domain_states import StateReader
from reliability.recording.entries import Entry, Origin, Report
from reliability.recording.outcomes import record_outcomes
from reliability.recording.single_outcomes import Results, record_in_turn
from reliability.schemas import Batch, BatchReceipt, Outcome, OutcomeReceipt
from selfmodel_common.api import replies
from selfmodel_common.errors import Refusal
from selfmodel_common.sql.statements import run_together

router = Router(tags=["Reliability"], by_alias=True)

# In the META of a request whose outcome the server will record together with others. It holds their `Callers`.
POOLED = "selfmodel.pooled"


class PendingReceipt(HttpResponse):
    """Stands in for the reply to an outcome that has been checked, and is not yet stored."""

    def __init__(self, report: Report) -> None:
        super().__init__(status=HTTPStatus.ACCEPTED)
        self.report = report


@router.post("/self-model/outcome", response=replies(OutcomeReceipt))
def record_an_outcome(request: ApiRequest, body: Outcome) -> OutcomeReceipt | PendingReceipt:
    """A 200 means that the sample, the score and the lessons are on disk."""
    report = Report(Origin(request.auth.agent_id, request.auth.name), body)
    if POOLED in request.META:
        return PendingReceipt(report)
    [receipt] = receipts_for(record_in_turn([report])).values()
    if isinstance(receipt, Refusal):
        raise receipt
    return receipt


def receipts_for(results: Results) -> dict[int, OutcomeReceipt | Refusal]:
    """It reads at once what they all need."""
    domains, states = {result.domain for result in results.values() if isinstance(result, Entry)}, StateReader()
    weak_domains = {agent_id: weak_domain_names(agent_id) for agent_id in {domain.agent_id for domain in domains}}
    run_together(*weak_domains.values(), *(each for domain in domains for each in states.usual_statements(domain)))

    def receipt(entry: Entry) -> OutcomeReceipt:
        return OutcomeReceipt(
            sample_id=entry.sample_id,
            duplicate=entry.duplicate,
            domain=entry.domain.name,
            weak_domains=weak_domains[entry.domain.agent_id].result,
            domains={entry.domain.name: states.of(entry.domain, entry.totals_after, entry.outcome.session_id)},
        )

    return {place: receipt(result) if isinstance(result, Entry) else result for place, result in results.items()}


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
