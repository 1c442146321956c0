"""Amending verdicts. A sample follows from the set of its reports, so their order and their retries do not matter."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from django.utils import timezone

from reliability.models import Domain, Revision, Sample, by_rank
from reliability.recording.entries import Entry, Origin
from reliability.recording.matching import TO_CHANGE_IT, VERDICT, id_conflict
from reliability.recording.revising import Histories
from reliability.schemas import Outcome
from selfmodel_common.errors import Conflict

MOST_AMENDMENTS = 100
_LOWEST_RANK = datetime(1900, 1, 1, tzinfo=UTC)  # For a file's made-up time, which must not outrank a real one.


def amend_samples(entries: Mapping[int, Entry], now: datetime) -> None:
    """Add each entry's verdict to its sample's history, unless it is a retry. The keys are the entries' positions."""
    histories = Histories({entry.sample_id for entry in entries.values()})
    for position, entry in entries.items():
        sample = histories.samples[entry.sample_id]
        if not entry.duplicate:  # Its id was unknown, so it has just made the sample.
            histories.begin(sample, _revision_of(entry, at=entry.at, rank=_LOWEST_RANK if entry.undated else entry.at))
        elif entry.outcome.amend:
            entry.duplicate = not _amend(histories, sample, entry, now)
            if len(histories.of(sample)) > 1 + MOST_AMENDMENTS and not entry.duplicate:
                message = f"The outcome “{entry.outcome.id}” has had its limit of {MOST_AMENDMENTS} amendments."
                raise Conflict(message, field="id", position=position)
        elif sample.provisional and not _may_be_first(entry, histories.of(sample)):
            if (entry.outcome.success, entry.voided) != by_rank(histories.of(sample))[-1].says[:2]:
                raise Conflict(id_conflict(entry.outcome.id, VERDICT) + TO_CHANGE_IT, field="id", position=position)
        elif sample.provisional:
            histories.take_facts(sample, entry)
            histories.add(sample, _revision_of(entry, at=sample.occurred_at, rank=None))
    histories.save(now, domains=[entry.domain for entry in entries.values()])


def _may_be_first(entry: Entry, history: Sequence[Revision]) -> bool:
    """Return whether a report that does not amend may have been made before the amendments that overtook it."""
    return not entry.outcome.occurred_at or entry.undated or entry.at <= max(each.at for each in history)


def which_are_new(amendments: Sequence[tuple[int, Outcome]]) -> list[bool]:
    """Return whether each outcome would amend the sample with that id, or be skipped as a retry. It writes nothing."""
    histories, now = Histories({pk for pk, _ in amendments}), timezone.now()
    entries = [(pk, Entry(outcome, Domain(), now, outcome.voided, Origin(0, ""))) for pk, outcome in amendments]
    return [pk in histories.samples and _amend(histories, histories.samples[pk], entry, now) for pk, entry in entries]


def _revision_of(entry: Entry, *, at: datetime, rank: datetime | None) -> Revision:
    texts = {name: getattr(entry.outcome, name) for name in ("failure_pattern", "strategy", "note", "missing")}
    return Revision(
        at=at,
        rank=rank,
        reporter=entry.origin.reporter,
        imported_in_id=entry.origin.import_id,
        success=entry.outcome.success,
        voided=entry.voided,
        captured=entry.captured,
        held=entry.held,
        **texts,
    )


def _amend(histories: Histories, sample: Sample, entry: Entry, now: datetime) -> bool:
    """Add the amendment, and return whether it was new."""
    history, given = histories.of(sample), entry.outcome.occurred_at
    # A file's made-up time, or the sample's own time sent again, does not say when the verdict changed.
    is_dated = bool(given) and given != sample.occurred_at and not entry.undated
    if given and is_dated:
        at = rank = given
    elif given:  # It follows the other reports, but is not known to have come after a reviewer's decision.
        reported = [each.rank for each in history if each.rank and not each.by_reviewer]
        at, rank = now, max([sample.occurred_at, *reported])
    else:
        at, rank = now, rank_for_now(history, now)
    revision = _revision_of(entry, at=at, rank=rank)
    if _is_retry(revision, history, is_dated=is_dated):
        return False
    histories.add(sample, revision)
    if sample.provisional and is_dated and at < sample.occurred_at:
        histories.take_facts(sample, entry)
    return True


def rank_for_now(history: Sequence[Revision], now: datetime) -> datetime:
    """Return a rank that stands, even if an earlier amendment came from a clock that runs ahead."""
    return max([now, *(each.rank for each in history if each.rank)])


def _is_retry(revision: Revision, history: Sequence[Revision], *, is_dated: bool) -> bool:
    """Return whether the revision is a retry. With no time to go by, any amendment that said the same makes it one."""
    if is_dated:
        earlier = [each for each in history if each.rank and each.at == revision.at]
    else:
        earlier = [by_rank(history)[-1], *(each for each in history if each.rank and not each.by_reviewer)]
    return any(
        (each.success, each.voided) == (revision.success, revision.voided)
        if each.erased
        else each.says == revision.says
        for each in earlier
    )
