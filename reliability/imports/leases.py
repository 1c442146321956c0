"""Who is at work on an import. A lease lapses when its holder is killed, and another process then carries on."""

import time
from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from inventory.agents.locking import NO_AGENT, writing
from reliability.models import Import
from selfmodel_common.ids import new_id

LEASE = timedelta(seconds=15)
_RENEWED_EVERY = 2  # Seconds.


class LeaseLost(Exception):
    """Another process has taken the import over, or a person has stopped it."""


def lock_id(job: Import) -> int:
    return job.agent_id or NO_AGENT


def locked(job: Import) -> AbstractContextManager[None]:
    return writing(lock_id(job))


def unattended() -> QuerySet[Import]:
    return Import.objects.filter(~Q(leased_until__gt=timezone.now()), state__in=Import.BUSY).order_by("id")


def is_next(job: Import) -> bool:
    """An agent's imports take turns, so that each is checked against all before it. On SQLite, all imports do."""
    if not job.confirmed:
        return True
    others = Import.objects.filter(state__in=Import.BUSY, confirmed=True).exclude(pk=job.pk or 0)
    if connection.vendor != "sqlite":
        others = others.filter(agent=job.agent_id)
    is_held = Q(leased_until__gt=timezone.now())
    is_half_done = ~Q(state=Import.State.READING)
    return not others.filter(is_held | is_half_done if job.state == Import.State.READING else is_held).exists()


class Lease:
    def __init__(self, job: Import) -> None:
        self.job = job
        self._renewed = time.monotonic()

    @classmethod
    def on_new(cls, job: Import) -> "Lease":
        job.worker, job.leased_until = new_id(), _expiry()
        job.save()
        return cls(job)

    @classmethod
    def take(cls, job: Import) -> "Lease | None":
        with locked(job):
            worker = new_id()
            free = unattended().filter(pk=job.pk, state=job.state, confirmed=job.confirmed)
            if not (is_next(job) and free.update(worker=worker, leased_until=_expiry())):
                return None
            job.refresh_from_db()
        return cls(job)

    def write(self, **fields: object) -> None:
        """Renew the lease and store these, as part of a step. That may yet roll back, so `job` is left as it is."""
        mine = Import.objects.filter(pk=self.job.pk, worker=self.job.worker)
        if not mine.update(**{"leased_until": _expiry(), **fields}):
            raise LeaseLost
        self._renewed = time.monotonic()

    def save(self, **fields: object) -> None:
        """As `write`, but committed at once, and set on `job`."""
        with locked(self.job):
            self.write(**fields)
        for name, value in fields.items():
            setattr(self.job, name, value)

    def release(self, **fields: object) -> None:
        self.save(worker="", leased_until=None, **fields)

    def keep(self) -> None:
        if time.monotonic() - self._renewed > _RENEWED_EVERY:
            self.save()


def _expiry() -> datetime:
    return timezone.now() + LEASE
