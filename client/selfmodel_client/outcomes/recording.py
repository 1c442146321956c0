"""Building an outcome that the server will take, and handing it over."""

import re
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from selfmodel_client.inventory import gap_reports
from selfmodel_client.masking import mask, safe_line
from selfmodel_client.projects import project_of
from selfmodel_client.shared.mistakes import MOST_PER_OUTCOME, Mistake
from selfmodel_client.shared.secret_shapes import mask_label
from selfmodel_client.shared.text import fold, one_line, shorten
from selfmodel_client.text import DOMAIN_LENGTH, NAME_LENGTH, TEXT_LENGTH, checked_name, shorten_middle
from selfmodel_client.transport.connection import Connection
from selfmodel_client.transport.delivery import Receipt, Report, deliver

NOTE_LENGTH = 10_000
MOST_USED = 10**12
MAX_LABELS, LABEL_NAME_LENGTH = 10, 50


def checked_domain(domain: str) -> str:
    return checked_name(domain, "domain", DOMAIN_LENGTH)


def grouping(
    task: str | None = None, run: str | None = None, labels: Mapping[str, str] | None = None, url: str | None = None
) -> Report:
    """Return the fields that say what an outcome belongs to. Raise ValueError for any that the server would refuse.

    The label `project` is the current folder's, unless it is given. A blank one means no project.
    """
    labels = dict(labels or {})
    if "project" not in map(fold, labels) and len(labels) < MAX_LABELS:
        with suppress(OSError):  # The current folder may have been deleted.
            labels |= {"project": project} if (project := project_of(Path.cwd())) else {}
    fields: Report = {
        "task": task and checked_name(mask(task), "task"),
        "run": run and checked_name(run, "run"),
        "labels": labels and _checked_labels(labels),
        "url": url and _checked_url(url),
    }
    return {name: value for name, value in fields.items() if value}


def _checked_labels(labels: Mapping[str, str]) -> dict[str, str]:
    names = [checked_name(name, "name of a label", LABEL_NAME_LENGTH) for name in labels]
    if len(names) > MAX_LABELS or len(set(map(fold, names))) < len(names) or "=" in "".join(names):
        raise ValueError(f"There can be {MAX_LABELS} labels, each with a name of its own that has no “=”.")
    values = (safe_line("" if value is None else str(value), NAME_LENGTH) for value in labels.values())
    return {name: shorten(mask_label(name, value), NAME_LENGTH) for name, value in zip(names, values, strict=True)}


def _checked_url(url: str) -> str:
    # The user and password are removed, because a mask's brackets are not allowed in that part of an address.
    address = one_line(mask(re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)))
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in address or len(address) > TEXT_LENGTH:
        raise ValueError(
            f"The url must be an http or https address, with no spaces and {TEXT_LENGTH} characters at most."
        )
    return address


def usage(seconds: float | None = None, tokens: int | None = None, cost: float | None = None) -> dict[str, float]:
    """Return the amounts that are known. Raise ValueError for any that the server would refuse."""
    given = {"seconds": seconds, "tokens": tokens, "cost": cost}
    known = {name: amount for name, amount in given.items() if amount is not None}
    for name, amount in known.items():
        if isinstance(amount, bool | str) or not 0 <= float(amount) <= MOST_USED or (name == "tokens" and amount % 1):
            raise ValueError(f"The {name} must be a {'whole ' * (name == 'tokens')}number, 0 or more.")
    return {name: int(amount) if name == "tokens" else float(amount) for name, amount in known.items()}


def sendable(mistakes: Iterable[Mistake], *secrets: str) -> list[Report]:
    """Return the mistakes as the server takes them: masked, shortened, and no more than its limit."""
    sent: list[Report] = []
    for text, rule, failed, worked, calls in list(mistakes)[:MOST_PER_OUTCOME]:
        texts = {"text": text, "rule": rule, "failed": failed, "worked": worked}
        fields = {name: safe_line(each or "", NAME_LENGTH, *secrets) for name, each in texts.items()} | {"calls": calls}
        if fields["text"]:
            sent.append({name: value for name, value in fields.items() if value})
    return sent


def record_outcome(
    connection: Connection,
    domain: str,
    success: bool,
    *,
    failure_pattern: str | None = None,
    strategy: str | None = None,
    note: str | None = None,
    model: str | None = None,
    missing: str | None = None,
    id: str | None = None,
    amend: bool = False,
    voided: bool = False,
    mistakes: Iterable[Mistake] = (),
    captured: bool = False,
    used: Mapping[str, float] | None = None,
    belongs_to: Mapping[str, object] | None = None,
) -> Receipt:
    """Mask, queue and send one outcome. `used` and `belongs_to` are the values that `usage` and `grouping` return."""
    if amend and not id:
        raise ValueError("To amend an outcome, give its id.")
    if not isinstance(success, bool):
        raise TypeError(f"success must be True or False, not {success!r}.")
    settings = connection.settings
    optional = {
        "failurePattern": safe_line(failure_pattern or "", TEXT_LENGTH, settings.key),
        "strategy": safe_line(strategy or "", TEXT_LENGTH, settings.key),
        "note": shorten_middle(mask(note or "", settings.key), NOTE_LENGTH),
        "model": safe_line(model or "", NAME_LENGTH),
        "missing": safe_line(missing or "", NAME_LENGTH),
    }
    report: Report = {
        "id": checked_name(id, "id") if id else uuid.uuid4().hex,
        "occurredAt": datetime.now(UTC).isoformat(),
        "domain": checked_domain(domain),
        "success": success,
        **settings.host_and_session,
        **{field: text for field, text in optional.items() if text},
        **(used or {}),
        **(belongs_to or {}),
        **({"amend": True} if amend else {}),
        **({"voided": True} if voided else {}),
        **({"captured": True} if captured and optional["failurePattern"] else {}),
        **({"mistakes": sent} if (sent := sendable(mistakes, settings.key)) else {}),
    }
    if optional["missing"] and not (voided or amend):  # The work that is amended may have run on another host.
        gap_reports.add_open_gap(settings, optional["missing"], "an outcome named it as missing")
    return deliver(connection, "outcome", report)
