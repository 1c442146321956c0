"""Renaming, merging, archiving and owning domains."""

from django.utils import timezone

from inventory.agents.locking import writing
from reliability.corrections.jobs import begin, finish, finish_earlier
from reliability.domains.changes import Signature, changing, hold, log, named, quoted
from reliability.models import Correction, Domain, DomainName, DomainQuerySet, LogEntry, Trial
from selfmodel_common.errors import Conflict, InvalidRequest
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import clean, counted
from selfmodel_common.sql.storing import insert_instances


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
    finish_earlier(source, target)
    finish(start_merging(source=source, target=target, signature=signature))
    target.refresh_from_db()


def start_merging(*, source: Domain, target: Domain, signature: Signature) -> Correction:
    """From the start, the source is out of the prompt and its outcomes go to the target."""
    if source == target or source.agent_id != target.agent_id:
        raise InvalidRequest("Choose another domain of the same agent.", field="target")

    def prepare() -> Correction:
        with changing(target, source):
            both = Domain.objects.filter(pk__in=[source.pk, target.pk])
            title = f"Merging {quoted(source.name)} into {quoted(target.name)}"
            job = hold(both, Correction.Kind.MERGE, title, agent_id=target.agent_id, total=source.sample_count)
            _pass_on(source, target, signature)
            return job

    return begin(target.agent_id, prepare)


def _pass_on(source: Domain, target: Domain, signature: Signature) -> None:
    """All that is too small to need steps."""
    archivings = [each.archived_at for each in (source, target) if each.archived_at]
    target.archived_at = None if source.is_active or target.is_active else max(archivings, default=None)
    target.owner = target.owner or source.owner
    target.save(update_fields=["owner", "archived_at"])
    Domain.objects.filter(pk=source.pk).update(merging_into=target, archived_at=timezone.now())
    source.names.update(domain=target)
    _move_trials(source, target, signature.by)
    for alert in source.alerts.open().select_for_update() if target.alerts.open().exists() else ():
        alert.close(f"It was of {quoted(source.name)}, which is now part of this domain and its alert.")
    source.alerts.update(domain=target, cleared_at=None)
    action = f"Merged in {quoted(source.name)} with {counted(source.sample_count, 'sample')}"
    log(target, action, signature, merged_id=source.pk)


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


def archive_all(*, agent_id: int, domains: DomainQuerySet, signature: Signature) -> int:
    """Those that are busy stay as they are. Returns how many were archived."""
    with writing(agent_id):
        chosen, now = domains.filter(agent=agent_id, correction=None).unarchived(), timezone.now()
        entry = {"at": now, "by": signature.by, "action": "Archived", "why": clean(signature.why)}
        insert_instances([LogEntry(domain_id=pk, **entry) for pk in chosen.values_list("id", flat=True)])
        return chosen.update(archived_at=now)


def follow_up(*, domain: Domain, owner: str | None, note: str, by: str) -> None:
    """Say who is on it, add a note, or both. An owner of None stays as it is."""
    with changing(domain, even_if_busy=True):
        if owner is not None and owner != domain.owner:
            domain.owner = owner
            domain.save(update_fields=["owner"])
            log(domain, f"Made {owner} the owner" if owner else "Removed the owner", Signature(by, note))
        elif note:
            log(domain, "Added a note", Signature(by, note))
