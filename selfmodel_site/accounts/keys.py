"""Issuing, checking and revoking API keys."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import OperationalError
from django.utils import timezone

from inventory.agents.callers import Caller
from inventory.agents.locking import NO_AGENT, writing
from inventory.models import Agent
from selfmodel_common.shared.text import one_line
from selfmodel_common.sql.compiled import CompiledQuery, Param
from selfmodel_site.models import ApiKey

_LAST_USED_PRECISION = timedelta(minutes=1)
_SECOND_CLICK = timedelta(minutes=1)
_live_keys = CompiledQuery(
    lambda: ApiKey.objects.filter(hash__in=Param("hashes"), revoked_at=None).values_list(
        "hash", "id", "agent", "name", "prefix", "read_only", "last_used_at"
    )
)


class IssuedKey(NamedTuple):
    record: ApiKey
    token: str  # The token is empty if it may no longer be shown.
    is_repeat: bool


def hash_of(token: str) -> str:
    # A random token needs neither salt nor a slow hash, and a plain hash survives a change of SECRET_KEY.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue_key(*, agent: Agent | None, name: str = "", read_only: bool = False) -> str:
    """Return a new key, and store only its hash. With no agent it is a team key, which reads every agent's data."""
    return issue_key_once(agent=agent, name=name, read_only=read_only, submission="").token


def issue_key_once(*, agent: Agent | None, name: str, read_only: bool, submission: str) -> IssuedKey:
    """Derive the key from the form's `submission`, so that a second click shows the key that the first click made."""
    token = f"sm_{submission[:48] or secrets.token_hex(24)}"
    fields = {"agent": agent, "name": one_line(name), "prefix": token[:9], "read_only": read_only or agent is None}
    key, is_new = ApiKey.objects.get_or_create(hash=hash_of(token), defaults=fields)
    may_show = is_new or (not key.revoked_at and timezone.now() - key.created_at < _SECOND_CLICK)
    return IssuedKey(key, token if may_show else "", is_repeat=not is_new)


def revoke_key(*, key: ApiKey) -> None:
    ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now())


def callers_of(tokens: list[str]) -> list[Caller | None]:
    """Look up the owner of each key in one query. Nothing is cached, so a revoked key stops working at once."""
    hashes = [hash_of(token.strip()) for token in tokens]
    callers = {hashed: _note_use(*key) for hashed, *key in _live_keys(hashes=set(hashes))}
    return [callers.get(hashed) for hashed in hashes]


def _note_use(
    key_id: int, agent_id: int | None, name: str, prefix: str, read_only: bool, last_used_at: datetime | None
) -> Caller:
    """Note that the key was used, and return its owner."""
    now = timezone.now()
    if last_used_at is None or last_used_at < now - _LAST_USED_PRECISION:
        # A read must not wait for, or fail with, this write.
        with suppress(OperationalError), writing(patient=False):
            ApiKey.objects.filter(pk=key_id).update(last_used_at=now)
    return Caller(agent_id or NO_AGENT, f"key {name or prefix}", read_only, team=agent_id is None)
