"""Issuing, checking and revoking API keys."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta
from functools import cache

from django.db import OperationalError
from django.utils import timezone

from inventory.locking import writing
from inventory.models import Agent
from inventory.text import one_line
from inventory.wire import Caller
from reliability import ledger
from selfmodel_site.models import ApiKey

_LAST_USED_PRECISION = timedelta(minutes=1)


def hash_of(token: str) -> str:
    # A random token needs neither salt nor a slow hash, and this one survives a change of SECRET_KEY.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue_key(*, agent: Agent, name: str = "", read_only: bool = False) -> str:
    """Returns the key, which is stored nowhere."""
    token = f"sm_{secrets.token_hex(24)}"
    agent.keys.create(name=one_line(name), prefix=token[:9], hash=hash_of(token), read_only=read_only)
    return token


def revoke_key(*, key: ApiKey) -> None:
    ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now())


def caller_with(token: str) -> Caller | None:
    """Asked of the database every time, so that a revoked key stops at once on every server."""
    rows = ledger.query(_lookup_sql(), [hash_of(token)])
    if not rows:
        return None
    [(key_id, agent_id, name, prefix, read_only, last_used_at)] = rows
    now = timezone.now()
    if last_used_at is None or last_used_at < now - _LAST_USED_PRECISION:
        # A read must not wait for, or fail with, this write.
        with suppress(OperationalError), writing(agent_id, patient=False):
            ApiKey.objects.filter(pk=key_id).update(last_used_at=now)
    return Caller(agent_id, f"key {name or prefix}", read_only)


@cache
def _lookup_sql() -> str:
    """Compiled once: doing it for each request would be a third of the cost of a write."""
    keys = ApiKey.objects.filter(hash="", revoked_at=None)
    return keys.values_list("id", "agent", "name", "prefix", "read_only", "last_used_at").query.sql_with_params()[0]
