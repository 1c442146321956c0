"""Recording a block of work by how it ends."""

from types import TracebackType

from selfmodel_client.outcomes import failures
from selfmodel_client.outcomes.recording import checked_domain, record_outcome
from selfmodel_client.transport.connection import Connection


class Tracking:
    """A class, because `contextlib.contextmanager` writes to the exception, which a frozen one does not allow."""

    def __init__(self, connection: Connection, domain: str, strategy: str | None, model: str | None) -> None:
        self._connection = connection
        self._domain = checked_domain(domain)
        self._strategy = strategy
        self._model = model

    def __enter__(self) -> None:
        return None

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and error.code in (0, None)):
            self._record(None)
        elif isinstance(error, Exception | SystemExit):
            self._record(failures.of_exception(error, self._connection.settings.key))

    def _record(self, failure: failures.Failure | None) -> None:
        record_outcome(
            self._connection,
            self._domain,
            failure is None,
            failure_pattern=failure.pattern if failure else None,
            note=failure.note if failure else None,
            strategy=self._strategy,
            model=self._model,
        )
