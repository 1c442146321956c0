"""The transaction in which a person changes a domain, and the log entry that it leaves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from django.utils import timezone

from inventory.agents import writing
from reliability.models import Domain, Lesson, LogEntry, Trial
from selfmodel_common.errors import NotFound
from selfmodel_common.text import clean, counted, shorten


class Signature(NamedTuple):
    by: str
    why: str


@contextmanager
def changing(domain: Domain, *others: Domain | Lesson | Trial) -> Iterator[None]:
    """Hold the agent's lock, with these objects read afresh under it."""
    with writing(domain.agent_id):
        try:
            for stored in (domain, *others):
                stored.refresh_from_db()
        except (Domain.DoesNotExist, Lesson.DoesNotExist):
            raise NotFound("Someone has just merged this into another. Reload the page.") from None
        yield


def log(domain: Domain, action: str, signature: Signature, **about: object) -> LogEntry:
    """`about` may name the entry's `trial` or `merged_id`."""
    return domain.log.create(at=timezone.now(), by=signature.by, action=action, why=clean(signature.why), **about)


def named(lessons: Sequence[str]) -> str:
    return quoted(lessons[0]) if len(lessons) == 1 else counted(len(lessons), "lesson")


def quoted(text: str) -> str:
    return f"“{shorten(text, 120)}”"
