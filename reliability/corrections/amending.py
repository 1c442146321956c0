"""A reviewer's amendment of a sample's verdict."""

from django.utils import timezone

from reliability.domains.changes import Signature, changing, log
from reliability.models import Revision, Sample, by_rank
from reliability.recording.amending import rank_for_now
from reliability.recording.revising import Histories
from selfmodel_common.errors import InvalidRequest, NotFound


def amend_by_hand(*, sample: Sample, success: bool, lesson: str, signature: Signature) -> None:
    """Give the sample this result and lesson. Its note, its voiding and what a failure lacked stay."""
    with changing(domain := sample.domain):
        histories, now = Histories([sample.pk]), timezone.now()
        if not (stored := histories.samples.get(sample.pk)):
            raise NotFound("Someone has just deleted this sample.")
        if (success, lesson) == (stored.success, stored.lesson_text):
            raise InvalidRequest("Change the result or its text.")
        history = histories.of(stored)
        is_their_own = lesson not in (stored.failure_pattern, stored.strategy)  # The form offers the sample's texts.
        revision = Revision(
            at=now,
            rank=rank_for_now(history, now),
            reporter=signature.by,
            by_reviewer=True,
            success=success,
            voided=by_rank(history)[-1].voided,
            note=stored.note,
            missing="" if success else stored.missing,
            captured=stored.captured and not is_their_own,
            held=stored.held and not is_their_own,
            **{"strategy" if success else "failure_pattern": lesson},
        )
        histories.add(stored, revision)
        histories.save(now, domains=[domain])
        log(domain, f"Amended sample {sample.pk} to a {'success' if success else 'failure'}", signature)
