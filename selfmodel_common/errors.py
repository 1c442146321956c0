"""The errors that refuse a request. The rules raise them, and the API, a form or a command shows them.

Also what they show for a fault of ours or a full disk, and how to recognise a full disk.
"""

import errno
import sqlite3
from http import HTTPStatus

from selfmodel_common.shared.secret_shapes import mask

SEE_THE_LOG = "The server's log has the cause."
FULL_DISK = "The server's disk is full. Try again once it has room."
RETRY_AFTER = 2  # Seconds, after a 503.
_DISK_FULL = "53100"  # PostgreSQL's code.


class Refusal(Exception):
    status: HTTPStatus
    code: str

    def __init__(self, message: str, *, field: str = "", position: int | None = None, retry_after: int = 0) -> None:
        self.message = mask(message)  # The message may quote a secret that was sent.
        super().__init__(self.message)
        self.field = field
        self.position = position  # The index of the item at fault, in a batch.
        self.retry_after = retry_after  # Seconds.


class InvalidRequest(Refusal):
    status, code = HTTPStatus.BAD_REQUEST, "InvalidRequest"


class Unauthorized(Refusal):
    status, code = HTTPStatus.UNAUTHORIZED, "Unauthorized"


class Forbidden(Refusal):
    status, code = HTTPStatus.FORBIDDEN, "Forbidden"


class NotFound(Refusal):
    status, code = HTTPStatus.NOT_FOUND, "NotFound"


class Conflict(Refusal):
    status, code = HTTPStatus.CONFLICT, "Conflict"


class TooLarge(Refusal):
    status, code = HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "TooLarge"


class TooMany(Refusal):
    status, code = HTTPStatus.TOO_MANY_REQUESTS, "TooMany"


class Unavailable(Refusal):
    status, code = HTTPStatus.SERVICE_UNAVAILABLE, "Unavailable"

    def __init__(self, message: str) -> None:
        super().__init__(message, retry_after=RETRY_AFTER)


def is_full_disk(error: BaseException | None) -> bool:
    """Whether a file or a database ran out of space. For an error that Django has wrapped, pass its cause."""
    if isinstance(error, OSError):
        return error.errno in {errno.ENOSPC, errno.EDQUOT}
    return getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL or getattr(error, "sqlstate", "") == _DISK_FULL
