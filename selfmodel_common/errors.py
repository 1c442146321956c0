"""The errors that refuse a request. The rules raise them, and the API, a form or a command shows them.

Also what they show for a fault of ours or a full disk, and how to recognise a full disk.
"""

import errno
import sqlite3
from http import HTTPStatus

from selfmodel_common.shared.secret_shapes import mask

SEE_THE_LOG = "The server's log has the cause."
FULL_DISK = "The server's disk is full. Try again once it has room."


class Refusal(Exception):
    status: HTTPStatus
    code: str

    def __init__(self, message: str, *, field: str = "", position: int | None = None) -> None:
        self.message = mask(message)  # The message may quote a secret that was sent.
        super().__init__(self.message)
        self.field = field
        self.position = position  # The index of the item at fault, in a batch.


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


def is_full_disk(error: BaseException | None) -> bool:
    """Whether an upload's temporary file or scratch database ran out of space. Django wraps neither error."""
    if isinstance(error, OSError):
        return error.errno in {errno.ENOSPC, errno.EDQUOT}
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
