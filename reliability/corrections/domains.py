"""Renaming, merging, archiving and owning domains."""

from django.utils import timezone

from reliability.corrections.changes import Signature, changing, log, named, quoted
from reliability.corrections.rewording import move_lessons
from reliability.models import Domain, DomainName, Trial
from reliability.recording import rescore
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.text import counted, key_of


def rename_domain(*, domain: Domain, name: str, signature: Signature) -> None:
    """Rename the domain. Outcomes sent under the old name still count toward it."""
    with changing(domain):
        if name == domain.name:
            return
        taken, _ = DomainName.objects.get_or_create(agent=domain.agent, key=key_of(name), defaults={"domain": domain})
        if taken.domain != domain:
            raise Conflict(f"That name leads to {quoted(taken.domain.name)}. Merge into it instead.", field="name")
        log(domain, f"Renamed from {quoted(domain.name)} to {quoted(name)}", signature)
        domain.name = name
        domain.save(update_fields=["name"])


def merge_domains(*, source: Domain, target: Domain, signature: Signature) -> None:
    """Move everything into the target, as if it had been sent there. The source's names then lead to it."""
    if source == target or source.agent_id != target.agent_id:
        raise InvalidRequest("Choose another domain of the same agent.", field="target")
    with changing(target, source):
        archivings = [each.archived_at for each in (source, target) if each.archived_at]
        target.archived_at = None if source.is_active or target.is_active else max(archivings, default=None)
        moved = list(source.samples.filter(voided=False).values_list("occurred_at", "id"))
        source.samples.update(domain=target, score_after=None)
        _move_trials(source, target, signature.by)
        move_lessons(source, target)
        source.names.update(domain=target)
        source.log.update(domain=target)
        for alert in source.alerts.open().select_for_update() if target.alerts.open().exists() else ():
            alert.close(f"It was of {quoted(source.name)}, which is now part of this domain and its alert.")
        source.alerts.update(domain=target, cleared_at=None)
        target.sample_count += source.sample_count
        target.success_count += source.success_count
        rescore(target, moved)
        target.owner = target.owner or source.owner
        target.save(update_fields=[*Domain.TOTAL_FIELDS, "owner", "archived_at"])
        action = f"Merged in {quoted(source.name)} with {counted(len(moved), 'sample')}"
        log(target, action, signature, merged_id=source.pk)
        Domain.objects.filter(pk=source.pk).delete()


def _move_trials(source: Domain, target: Domain, by: str) -> None:
    for trial in Trial.objects.running().filter(domain__in=[source, target]):
        trial.end(Trial.State.STOPPED, "Its domain was merged with another.")
        log(target, f"Stopped the trial of {named(trial.texts)}", Signature(by, trial.ending), trial=trial)
    source.trials.update(domain=target)


def set_archived(*, domain: Domain, archived: bool, signature: Signature) -> None:
    with changing(domain):
        if archived != domain.is_archived:
            domain.archived_at = timezone.now() if archived else None
            domain.save(update_fields=["archived_at"])
            log(domain, "Archived" if archived else "Restored from the archive", signature)


def follow_up(*, domain: Domain, owner: str | None, note: str, by: str) -> None:
    """Say who is on it, add a note, or both. An owner of None stays as it is."""
    with changing(domain):
        if owner is not None and owner != domain.owner:
            domain.owner = owner
            domain.save(update_fields=["owner"])
            log(domain, f"Made {owner} the owner" if owner else "Removed the owner", Signature(by, note))
        elif note:
            log(domain, "Added a note", Signature(by, note))
