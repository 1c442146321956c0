"""The Python API."""

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from selfmodel_client.inventory.gap_commands import log_gap
from selfmodel_client.inventory.queries import Verdict, check
from selfmodel_client.inventory.survey import run_survey, summarise
from selfmodel_client.outcomes.failures import checked_mistake
from selfmodel_client.outcomes.recording import grouping, record_outcome, usage
from selfmodel_client.outcomes.tracking import Tracking, Work
from selfmodel_client.prompt_block import fetch_block
from selfmodel_client.settings import Settings
from selfmodel_client.shared.text import one_line
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import Connection
from selfmodel_client.transport.delivery import Delivery

__all__ = ["Client", "Delivery", "Verdict", "Work"]

logger = logging.getLogger("selfmodel_client")


class Client:
    """One agent's link to Selfmodel. Arguments that are left out come from the SELFMODEL_* variables.

    Trouble with the server or the disk is never raised: it is logged as a warning to the `selfmodel_client` logger.
    Only a bad argument raises. A client may be shared between threads.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        host: str | None = None,
        session: str | None = None,
        directory: str | os.PathLike[str] | None = None,
    ) -> None:
        settings = Settings(url, key, host, directory, session)
        self._connection = Connection(settings, warn=lambda message: logger.warning("%s", one_line(message)))

    def record(
        self,
        domain: str,
        success: bool,
        *,
        failure_pattern: str | None = None,
        strategy: str | None = None,
        note: str | None = None,
        model: str | None = None,
        missing: str | None = None,
        id: str | None = None,
        task: str | None = None,
        run: str | None = None,
        labels: Mapping[str, str] | None = None,
        url: str | None = None,
        voided: bool = False,
        mistakes: Iterable[Mapping[str, str]] = (),
        captured: bool = False,
        amend: bool = False,
        seconds: float | None = None,
        tokens: int | None = None,
        cost: float | None = None,
    ) -> Delivery:
        """Record one outcome. While the server is unreachable it is queued, and sent by a later call.

        Each of the `mistakes` has the arguments of `Work.mistake`. `captured` says that the failure pattern came from
        a program's output, and was not written as a lesson. With `amend`, this verdict replaces that of the outcome
        with the same `id`. `cost` is in US dollars.
        """
        return record_outcome(
            self._connection,
            domain,
            success,
            failure_pattern=failure_pattern,
            strategy=strategy,
            note=note,
            model=model,
            missing=missing,
            id=id,
            amend=amend,
            voided=voided,
            mistakes=[checked_mistake(**each) for each in mistakes],
            captured=captured,
            used=usage(seconds, tokens, cost),
            belongs_to=grouping(task, run, labels, url),
        ).delivery

    def track(
        self,
        domain: str,
        *,
        strategy: str | None = None,
        model: str | None = None,
        task: str | None = None,
        run: str | None = None,
        labels: Mapping[str, str] | None = None,
        url: str | None = None,
        id: str | None = None,
    ) -> AbstractContextManager[Work]:
        """Record a `with` block as a success, or as a failure with its exception, which still propagates.

        The block gets a `Work`, whose `fail` records a failure with no exception and whose `void` keeps the outcome out
        of the score. A subprocess whose program is missing logs a gap. Ctrl-C and cancellation are not recorded.
        The block is timed. Give it an `id` to be able to amend it later.
        """
        return Tracking(self._connection, domain, id, strategy, model, grouping(task, run, labels, url))

    def context(
        self, *, max_chars: int | None = None, brief: bool = True, focus: str | None = None, project: str | None = None
    ) -> str:
        """Return the prompt block, which may be empty. While the server is unreachable, return the last known block.

        A `brief` block has each domain's commonest groups of lessons. With a `focus`, only that domain has lessons.
        The `project` is the current folder's unless it is given, and "" means every project.
        """
        block = fetch_block(self._connection, max_chars, brief=brief, focus=focus or "", project=project)
        if block.problem:
            self._connection.warn(block.explanation())
        return block.text or ""

    def can(self, *needs: str) -> Verdict:
        """Say whether all of these can be used here: `ffmpeg`, `skill:pdf`, `tool:Bash`, `node:phone`."""
        return check(self._connection, needs)

    def survey(self, *, tools: Iterable[str] | None = None) -> str:
        """Survey this host, report it, and return what changed, in words. `tools` names all of the agent's tools."""
        if isinstance(tools, str):
            raise TypeError("tools must be a list of names.")
        try:
            result = run_survey(self._connection, Path.cwd(), tools=None if tools is None else list(tools))
        except OSError as error:
            self._connection.warn(f"Cannot survey: {error}")
            return ""
        if result.problem:
            self._connection.warn(f"{result.problem} The survey is saved on this host only.")
        return summarise(result)

    def gap(self, what: str, why: str) -> Delivery:
        """Log something that could not be done here, in `capability-gaps.md` and on the server."""
        return log_gap(self._connection, what, why).delivery

    def flush(self) -> int:
        """Send everything that is queued. Return the number of reports that are still queued."""
        self._connection.end_pause()
        if problem := outbox.Flush(self._connection).run(budget=float("inf")).problem:
            self._connection.warn(str(problem))
        return len(outbox.queued(self._connection.settings))
