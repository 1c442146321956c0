"""The transaction in which a person changes a domain, and the log entry that records the change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from django.utils import timezone

from inventory.agents.locking import writing
from reliability.models import Domain, DomainQuerySet, Lesson, LogEntry, Trial
from selfmodel_common.errors import Conflict, NotFound
from selfmodel_common.shared.text import clean, counted, shorten
from selfmodel_common.transactions import consistent_read

SELFMODEL = "Selfmodel"  # The author of log entries that no person made.


class Signature(NamedTuple):
    by: str
    why: str


@contextmanager
def changing(domain: Domain, *others: Domain | Lesson | Trial, even_if_busy: bool = False) -> Iterator[None]:
    """Hold the agent's lock and reload the given objects. Raises Conflict if a correction has the domain."""
    with writing(domain.agent_id):
        try:
            for stored in (domain, *others):
                stored.refresh_from_db()
        except (Domain.DoesNotExist, Lesson.DoesNotExist, Trial.DoesNotExist):
            raise NotFound("Someone has just merged or deleted this. Reload the page.") from None
        if domain.correction and not even_if_busy:
            raise _busy(domain)
        yield


@contextmanager
def settled(domain: Domain) -> Iterator[None]:
    """Read the domain as it is at one moment. Raises Conflict if a correction of the domain is half done."""
    with consistent_read():
        refuse_busy(Domain.objects.filter(pk=domain.pk))
        yield


def refuse_busy(domains: DomainQuerySet) -> None:
    if busy := domains.exclude(correction=None).first():
        raise _busy(busy)


def _busy(domain: Domain) -> Conflict:
    assert domain.correction
    title, percent = domain.correction.title, domain.correction.percent
    return Conflict(f"{quoted(domain.name)} is busy. {title} is {percent}% done. Try again when that has ended.")


def log(domain: Domain, action: str, signature: Signature, **about: object) -> LogEntry:
    """Add an entry to the domain's log. `about` may set the entry's `trial` or `merged_id`."""
    return domain.log.create(at=timezone.now(), by=signature.by, action=action, why=clean(signature.why), **about)


def named(lessons: Sequence[str]) -> str:
    return quoted(lessons[0]) if len(lessons) == 1 else counted(len(lessons), "lesson")


def quoted(text: str) -> str:
    return f"“{shorten(text, 120)}”"
