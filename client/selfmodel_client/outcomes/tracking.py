"""Recording a block of work by how it ends."""

import time
from collections.abc import Mapping
from types import TracebackType

from selfmodel_client.outcomes import failures
from selfmodel_client.outcomes.recording import checked_domain, record_outcome, usage
from selfmodel_client.shared.mistakes import Mistake
from selfmodel_client.text import checked_name
from selfmodel_client.transport.connection import Connection


class Work:
    """The object that `with client.track(...) as work` gives. Nothing is sent until the block ends."""

    def __init__(self) -> None:
        self._failure: failures.Failure | None = None
        self._why_void: str | None = None
        self._mistakes: list[Mistake] = []
        self._used: dict[str, float] = {}
        self._started = time.monotonic()

    def fail(self, failure_pattern: str = "", *, note: str = "", missing: str = "") -> None:
        """Count the work as a failure, though nothing is raised."""
        self._failure = failures.Failure(failure_pattern, note, missing)

    def mistake(
        self, text: str, *, rule: str | None = None, failed: str | None = None, worked: str | None = None
    ) -> None:
        """Note a failure on the way, which does not make the work a failure.

        `rule` is the name of a broken rule. `failed` is a misused command or call, and `worked` is its right form.
        """
        self._mistakes.append(failures.checked_mistake(text, rule, failed, worked))

    def used(self, *, tokens: int | None = None, cost: float | None = None) -> None:
        """Add to the tokens and US dollars that the work has used, as after each call of a model."""
        for name, amount in usage(tokens=tokens, cost=cost).items():
            self._used[name] = self._used.get(name, 0) + amount

    def void(self, why: str = "") -> None:
        """Keep the work out of the score however it ends, because what went wrong was not the agent's doing."""
        self._why_void = why


class Tracking:
    """The context manager of `track`. `contextlib.contextmanager` would write to a frozen exception, and fail."""

    def __init__(
        self,
        connection: Connection,
        domain: str,
        id: str | None,
        strategy: str | None,
        model: str | None,
        belongs_to: Mapping[str, object],
    ) -> None:
        self._connection = connection
        self._domain = checked_domain(domain)
        self._id = id and checked_name(id, "id")
        self._strategy = strategy
        self._model = model
        self._belongs_to = belongs_to
        self._open: list[Work] = []

    def __enter__(self) -> Work:
        self._open.append(Work())
        return self._open[-1]

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        work = self._open.pop()
        if error is None or (isinstance(error, SystemExit) and error.code in (0, None)):
            self._record(work, None)
        elif isinstance(error, Exception | SystemExit):
            self._record(work, failures.of_exception(error, self._connection.settings.key))

    def _record(self, work: Work, raised: failures.Failure | None) -> None:
        voided = work._why_void is not None
        said, found = (each or failures.Failure("", "") for each in (work._failure, raised))
        record_outcome(
            self._connection,
            self._domain,
            not (work._failure or raised or voided),
            failure_pattern=said.pattern or found.pattern,
            captured=not said.pattern,
            mistakes=dict.fromkeys([*work._mistakes, *found.mistakes]),
            note="\n".join(filter(None, [work._why_void, said.note or found.note])),
            missing=said.missing or found.missing,
            strategy=self._strategy,
            model=self._model,
            id=self._id,
            voided=voided,
            used=work._used | {"seconds": round(time.monotonic() - work._started, 3)},
            belongs_to=self._belongs_to,
        )
