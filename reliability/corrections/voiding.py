"""Taking samples out of the score, counts, lessons and gaps, and putting them back."""

from reliability.corrections.steps import begin, hold
from reliability.domains.changes import Signature, changing, log
from reliability.domains.samples import Samples, newest_first, oldest_first
from reliability.models import Correction, Domain, LogEntry, pack_ids
from reliability.recording.totals import set_voided
from selfmodel_common.shared.text import counted


def start_voiding(*, domain: Domain, samples: Samples, voided: bool, signature: Signature) -> Correction:
    """Start voiding or restoring the samples that match at this moment. Samples that match later are not included."""
    # In this order the score changes once, from its old value to its new one, and does not wander between steps.
    in_order = (oldest_first if voided else newest_first)(samples.filter(domain=domain, voided=not voided))
    ids = list(dict.fromkeys(in_order.values_list("id", flat=True)))
    which, packed = f"sample {ids[0]}" if len(ids) == 1 else counted(len(ids), "sample"), pack_ids(ids)

    def prepare() -> Correction:
        with changing(domain):
            return hold(
                Domain.objects.filter(pk=domain.pk),
                Correction.Kind.VOID if voided else Correction.Kind.RESTORE,
                f"{'Voiding' if voided else 'Restoring'} {which}",
                agent_id=domain.agent_id,
                subject_id=log(domain, f"{'Voided' if voided else 'Restored'} {which}", signature).pk,
                packed_ids=packed,
                total=len(ids),
            )

    return begin(domain.agent_id, prepare, void_some)


def void_some(job: Correction, size: int) -> bool:
    voided, ids = job.kind == Correction.Kind.VOID, job.sample_ids[job.progress : job.progress + size]
    entry_id = job.subject_id if voided else None
    job.changed += set_voided(job.domains.get(), ids, voided=voided, voided_in=entry_id, reviewed=True, replaced=None)
    job.progress += len(ids)
    if job.progress < job.total:
        return False
    correct_the_log(job)
    return True


def correct_the_log(job: Correction) -> None:
    """Make the log entry, which was written at the start, say how many samples really changed.

    Someone else may have changed some of the samples first, or the job may have failed.
    """
    entry = LogEntry.objects.filter(pk=job.subject_id or 0)
    if not job.changed:
        entry.delete()
    elif job.changed < job.total:
        verb = "Voided" if job.kind == Correction.Kind.VOID else "Restored"
        entry.update(action=f"{verb} {counted(job.changed, 'sample')}")
