"""Sending history in batches. Nothing is queued, since the transcripts stay and the server counts each id once."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from selfmodel_client.learning.history import Work
from selfmodel_client.outcomes.turns import Result, report_of
from selfmodel_client.transport.connection import Conflict, Connection, NotFound, Refused
from selfmodel_client.transport.delivery import Report
from selfmodel_client.transport.outbox import TURN_ID

_BATCH_SIZE = 1000
_BATCH_SECONDS = 60


class Sender:
    def __init__(self, connection: Connection) -> None:
        connection.time_limit = _BATCH_SECONDS
        self._connection = connection
        self._waiting: list[Report] = []
        self._reported_until: dict[str, dict[str, datetime]] = {}  # By domain, and then by session.
        self.recorded = self.known = 0
        self.refusals: list[str] = []
        self._send([])  # A wrong address or key shows before anything is read.

    def add(self, work: Work) -> None:
        settings = self._connection.settings
        host = "" if work.place.is_foreign else settings.host
        for result in work.results:
            if not result.is_reported:
                continue
            if result.domain in (work.place.rules or ()) and self._was_reported(result):
                self.known += 1
            else:
                self._waiting.append(report_of(result, work.place.project, host, settings.key))
            if len(self._waiting) == _BATCH_SIZE:
                self.flush()

    def flush(self) -> None:
        batch, self._waiting = self._waiting, []
        self._send(batch)

    def _was_reported(self, result: Result) -> bool:
        """Release 2's hook recorded the domains of `.selfmodel.toml` under ids that no transcript gives."""
        if result.domain not in self._reported_until:
            latest: dict[str, datetime] = {}
            for sample in self._samples(result.domain):
                if sample["id"].startswith(TURN_ID) and sample["firstTime"] is None:  # Today's turns all say.
                    latest.setdefault(sample["sessionId"], datetime.fromisoformat(sample["occurredAt"]))
            self._reported_until[result.domain] = latest
        until = self._reported_until[result.domain].get(result.session)
        return bool(until and result.at and datetime.fromisoformat(result.at) <= until)

    def _samples(self, domain: str) -> Iterator[dict[str, Any]]:
        """Yield the domain's samples, newest first."""
        query, cursor = {"domain": domain, "limit": "1000"}, ""
        with suppress(NotFound):
            while cursor is not None:
                page = self._connection.get("self-model/samples", query | {"cursor": cursor}, expect="items")
                yield from page["items"]
                cursor = page["next"]

    def _send(self, batch: list[Report]) -> None:
        try:
            receipt = self._connection.post("self-model/outcomes", {"outcomes": batch}, expect="recorded")
        except Refused as refusal:
            if len(batch) > 1:  # The server refuses a batch as a whole.
                self._send(batch[: len(batch) // 2])
                self._send(batch[len(batch) // 2 :])
            elif isinstance(refusal, Conflict):  # Another host has read this turn, or read it by other rules.
                self.known += 1
            else:
                self.refusals.append(str(refusal))
        else:
            self.recorded += receipt["recorded"]
            self.known += receipt["duplicates"]
