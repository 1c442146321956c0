"""Taking samples out of the score, counts, lessons and gaps, and putting them back."""

from reliability.corrections.jobs import begin, finish, finish_earlier
from reliability.domains.changes import Signature, changing, hold, log
from reliability.domains.samples import Samples, newest_first, oldest_first
from reliability.models import Correction, Domain, pack_ids
from selfmodel_common.shared.text import counted


def set_voided(*, domain: Domain, samples: Samples, voided: bool, signature: Signature) -> int:
    """Void or restore those of the samples that are in this domain. Returns how many changed."""
    finish_earlier(domain)
    job = finish(start_voiding(domain=domain, samples=samples, voided=voided, signature=signature))
    domain.refresh_from_db()
    return job.changed


def start_voiding(*, domain: Domain, samples: Samples, voided: bool, signature: Signature) -> Correction:
    """It takes the samples that match at this moment, and no others."""
    # In this order the score moves from the old to the new once, and does not wander through the history.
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

    return begin(domain.agent_id, prepare)
