"""The routes that record outcomes, one at a time or in a batch."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone
from ninja import Router

from inventory.agents.callers import ApiRequest
from inventory.agents.locking import Busy, writing
from inventory.agents.quota import charge
from reliability.domains.lookup import weak_domain_names
from reliability.lessons.domain_states import StateReader
from reliability.recording.entries import Entry, Origin, Report
from reliability.recording.outcomes import record_each, record_outcomes, store_reports
from reliability.recording.sizes import size_of_outcomes
from reliability.schemas import Batch, BatchReceipt, Outcome, OutcomeReceipt
from selfmodel_common.api import replies
from selfmodel_common.batching import Batcher, Threads
from selfmodel_common.errors import Refusal
from selfmodel_common.slow_work import with_slow_work_outside
from selfmodel_common.sql.statements import run_together
from selfmodel_common.transactions import is_outage

logger = logging.getLogger(__name__)

router = Router(tags=["Reliability"], by_alias=True)
# This router's views run on the event loop, and must not block.
async_router = Router(tags=["Reliability"], by_alias=True)

_BACKDATED = timedelta(minutes=1)


@async_router.post("/self-model/outcome", response=replies(OutcomeReceipt))
async def record_an_outcome(request: ApiRequest, body: Outcome) -> OutcomeReceipt:
    """A 200 means that the sample, the score and the lessons are on disk."""
    agent_id = request.auth.agent_id
    report = Report(Origin(agent_id, request.auth.name), body)
    # Outcomes that arrive together share one commit, so nothing slow may join it. A backdated or amended outcome may
    # have a long history to rescore, and an agent that is already committing by itself holds its own lock.
    may_rescore = body.amend or (body.occurred_at and body.occurred_at < timezone.now() - _BACKDATED)
    may_share = not may_rescore and not _own_commit.is_working_on(agent_id)
    receipt = await _shared_commit.submit(report) if may_share else None
    receipt = receipt or await _own_commit.submit(report, queue=agent_id)
    if body.amend or not receipt.duplicate:
        charge(agent_id, size_of_outcomes([body]))
    return receipt


@router.post("/self-model/outcomes", response=replies(BatchReceipt))
def record_a_batch(request: ApiRequest, body: Batch) -> BatchReceipt:
    """Record all the outcomes, or none of them if any is refused."""
    try:
        entries = record_outcomes(agent_id=request.auth.agent_id, outcomes=body.outcomes, reporter=request.auth.name)
    except Refusal as refusal:
        refusal.field = f"outcomes.{refusal.position}.{refusal.field}"
        raise
    charge(request.auth.agent_id, size_of_outcomes([e.outcome for e in entries if e.revises or not e.duplicate]))
    duplicates = sum(entry.duplicate for entry in entries)
    return BatchReceipt(recorded=len(entries) - duplicates, duplicates=duplicates)


def _commit_for_all_agents(reports: list[Report]) -> list[OutcomeReceipt | Refusal | None]:
    """Store the outcomes in one transaction. Return a receipt for each, or None if the outcome needs its own commit.

    An outcome gets None if its agent is locked. After a refusal or a fault every outcome gets None, so that one agent's
    error cannot fail the outcomes of the other agents.
    """

    def transaction() -> tuple[set[int], list[Entry]]:
        with writing(*{each.origin.agent_id for each in reports}, skip_locked=True) as ours:
            return ours, store_reports([each for each in reports if each.origin.agent_id in ours])

    try:
        ours, entries = with_slow_work_outside(transaction)
    except Exception as error:
        if not isinstance(error, Refusal | Busy):
            if is_outage(error):
                raise
            logger.exception("The shared commit failed, so each agent's outcomes get a commit of their own.")
        return [None] * len(reports)
    receipts = iter(_receipts_for(entries))
    return [next(receipts) if each.origin.agent_id in ours else None for each in reports]


def _commit_for_one_agent(reports: list[Report]) -> list[OutcomeReceipt | Refusal]:
    """Wait for the agent's lock, and store all the outcomes that are not refused."""
    return _receipts_for(record_each(reports))


# The API keys were looked up on the same thread a moment before, and that lookup checked the database connection.
_shared_commit: Batcher[Report, OutcomeReceipt | None] = Batcher(_commit_for_all_agents, check_connection=False)
_own_commit: Batcher[Report, OutcomeReceipt] = Batcher(_commit_for_one_agent, Threads(3))


def _receipts_for(results: Sequence[Entry | Refusal]) -> list[OutcomeReceipt | Refusal]:
    """Turn each entry into its reply, reading what all the replies need in one round trip."""
    asked, states = {(each.domain, each.project) for each in results if isinstance(each, Entry)}, StateReader()
    weak_domains = {agent_id: weak_domain_names(agent_id) for agent_id in {domain.agent_id for domain, _ in asked}}
    run_together(*weak_domains.values(), *(each for pair in asked for each in states.usual_statements(*pair)))

    def receipt(entry: Entry) -> OutcomeReceipt:
        state = states.of(entry.domain, entry.totals_after, entry.outcome.session_id, entry.project)
        return OutcomeReceipt(
            sample_id=entry.sample_id,
            duplicate=entry.duplicate,
            domain=entry.domain.name,
            weak_domains=weak_domains[entry.domain.agent_id].result,
            domains={entry.domain.name: state},
        )

    return [receipt(result) if isinstance(result, Entry) else result for result in results]
