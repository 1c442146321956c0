"""Renaming and archiving domains, and giving them owners and notes."""

from django.utils import timezone

from inventory.agents.locking import writing
from reliability.domains.changes import Signature, changing, log, quoted
from reliability.models import Domain, DomainName, DomainQuerySet, LogEntry
from selfmodel_common.errors import Conflict
from selfmodel_common.names import key_of
from selfmodel_common.shared.text import clean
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


def set_archived(*, domain: Domain, archived: bool, signature: Signature) -> None:
    with changing(domain):
        if archived != domain.is_archived:
            domain.archived_at = timezone.now() if archived else None
            domain.save(update_fields=["archived_at"])
            log(domain, "Archived" if archived else "Restored from the archive", signature)


def archive_all(*, agent_id: int, domains: DomainQuerySet, signature: Signature) -> int:
    """Archive the domains that no correction is working on, and return how many were archived."""
    with writing(agent_id):
        chosen, now = domains.filter(agent=agent_id, correction=None).unarchived(), timezone.now()
        entry = {"at": now, "by": signature.by, "action": "Archived", "why": clean(signature.why)}
        insert_instances([LogEntry(domain_id=pk, **entry) for pk in chosen.values_list("id", flat=True)])
        return chosen.update(archived_at=now)


def follow_up(*, domain: Domain, owner: str | None, note: str, by: str) -> None:
    """Set the domain's owner, add a note, or both. If `owner` is None, the owner does not change."""
    with changing(domain, even_if_busy=True):
        if owner is not None and owner != domain.owner:
            domain.owner = owner
            domain.save(update_fields=["owner"])
            log(domain, f"Made {owner} the owner" if owner else "Removed the owner", Signature(by, note))
        elif note:
            log(domain, "Added a note", Signature(by, note))
