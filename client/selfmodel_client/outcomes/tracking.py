"""Recording a block of work by how it ends."""

from collections.abc import Mapping
from types import TracebackType

from selfmodel_client.outcomes import failures
from selfmodel_client.outcomes.recording import checked_domain, record_outcome
from selfmodel_client.transport.connection import Connection


class Work:
    """The object that `with client.track(...) as work` gives. Nothing is sent until the block ends."""

    def __init__(self) -> None:
        self._failure: failures.Failure | None = None
        self._why_void: str | None = None

    def fail(self, failure_pattern: str = "", *, note: str = "", missing: str = "") -> None:
        """Count the work as a failure, though nothing is raised."""
        self._failure = failures.Failure(failure_pattern, note, missing)

    def void(self, why: str = "") -> None:
        """Keep the work out of the score however it ends, because what went wrong was not the agent's doing."""
        self._why_void = why


class Tracking:
    """The context manager of `track`. `contextlib.contextmanager` would write to a frozen exception, and fail."""

    def __init__(
        self,
        connection: Connection,
        domain: str,
        strategy: str | None,
        model: str | None,
        belongs_to: Mapping[str, object],
    ) -> None:
        self._connection = connection
        self._domain = checked_domain(domain)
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
            self._record(work, work._failure)
        elif isinstance(error, Exception | SystemExit):
            raised = failures.of_exception(error, self._connection.settings.key)
            said = work._failure or raised
            self._record(work, failures.Failure(*(own or other for own, other in zip(said, raised, strict=True))))

    def _record(self, work: Work, failure: failures.Failure | None) -> None:
        voided = work._why_void is not None
        pattern, note, missing = failure or ("", "", "")
        record_outcome(
            self._connection,
            self._domain,
            failure is None and not voided,
            failure_pattern=pattern,
            note="\n".join(filter(None, [work._why_void, note])),
            missing=missing,
            strategy=self._strategy,
            model=self._model,
            voided=voided,
            belongs_to=self._belongs_to,
        )
