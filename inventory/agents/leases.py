"""How background work is claimed, leased and failed.

A job is a row. A process claims it by writing its own token and an expiry there, and commits each step together with a
renewal. If that process is killed or freezes, the lease lapses and another process carries on from the last step.
"""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, ClassVar, Generic, TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone

from inventory.agents.locking import writing
from selfmodel_common.names import new_id
from selfmodel_common.transactions import is_outage

logger = logging.getLogger(__name__)

_TRIES = 3
_RENEWED_EVERY = 2  # Seconds.


class LeaseLost(Exception):
    """Another process has taken the job over, or a person has stopped it."""


class Leased(models.Model):
    """A job that one process at a time works on."""

    worker = models.TextField(default="", help_text="Who is at work on it, until `leased_until`")
    leased_until = models.DateTimeField(null=True)

    LEASE: ClassVar[timedelta] = timedelta(seconds=15)

    class Meta:
        abstract = True

    @property
    def lock_id(self) -> int:
        """The id of the agent whose lock the job's writes hold."""
        raise NotImplementedError


J = TypeVar("J", bound=Leased)


def leased() -> Q:
    return Q(leased_until__gt=timezone.now())


class Lease(Generic[J]):
    def __init__(self, job: J) -> None:
        """Wrap a job that this process has already leased, so that `job.worker` is this process's token."""
        self.job, self._worker = job, job.worker
        self._renewed = time.monotonic()

    @classmethod
    def on_new(cls, job: J) -> "Lease[J]":
        """Save a new job, already leased. Call it inside `writing`."""
        job.worker, job.leased_until = new_id(), timezone.now() + job.LEASE
        job.save()
        return cls(job)

    @classmethod
    def claim(cls, job: J, among: QuerySet[J], provided: Callable[[], bool] = lambda: True) -> "Lease[J] | None":
        """Lease the job if it is free, is still in `among`, and `provided()` holds under the lock, or return None."""
        with writing(job.lock_id):
            free = among.filter(~leased(), pk=job.pk)
            if not (provided() and free.update(worker=new_id(), leased_until=timezone.now() + job.LEASE)):
                return None
            job.refresh_from_db()
        return cls(job)

    def _ours(self) -> QuerySet[J]:
        return type(self.job)._default_manager.filter(pk=self.job.pk, worker=self._worker)

    def refresh(self) -> None:
        """Read the job again, which undoes what a step that was rolled back has changed in memory."""
        try:
            self.job.refresh_from_db(from_queryset=self._ours())
        except ObjectDoesNotExist:
            raise LeaseLost from None

    def write(self, **fields: object) -> None:
        """Renew the lease and store the fields in the caller's transaction, which may roll back. `job` is unchanged."""
        if not self._ours().update(**{"leased_until": timezone.now() + self.job.LEASE, **fields}):
            raise LeaseLost
        self._renewed = time.monotonic()

    def save(self, **fields: object) -> None:
        """Like `write`, but in a transaction of its own, and the fields are also set on `job`."""
        with writing(self.job.lock_id):
            self.write(**fields)
        for name, value in fields.items():
            setattr(self.job, name, value)

    def release(self, **fields: object) -> None:
        self.save(worker="", leased_until=timezone.now(), **fields)

    def keep(self) -> None:
        """Renew the lease if a renewal is due. Call it often during long work that writes nothing."""
        if time.monotonic() - self._renewed > _RENEWED_EVERY:
            self.save()


def attempt(name: str, work: Callable[[], Any], give_up: Callable[[], Any] = lambda: None) -> None:
    """Run one job in such a way that its failure holds up no other job.

    An outage is raised, and the job is tried again later. Any other error may come from a race, so the work gets three
    tries. Then the error is logged, and `give_up` must end the job as failed. A lost lease ends the work quietly.
    """
    for step, tries in ((work, _TRIES), (give_up, 1)):
        for tries_left in reversed(range(tries)):
            try:
                step()
                return
            except LeaseLost:
                return
            except Exception as error:
                if is_outage(error):
                    raise
                if not tries_left:
                    logger.exception("%s failed", name)
