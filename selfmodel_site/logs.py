"""What the log leaves out: keys and other secrets, and most of a flood."""

import logging
import re
from http import HTTPStatus

from selfmodel_common.shared.secret_shapes import mask

# The part of a key that the settings page does not show.
_SECRET_PART = re.compile(r"(?<=sm_[0-9a-f]{6})[0-9a-f]{8,}")


class Repeats(logging.Filter):
    """Passes one line a second about each status that callers answer by trying again."""

    def __init__(self) -> None:
        super().__init__()
        self._last_second: dict[int, int] = {HTTPStatus.TOO_MANY_REQUESTS: 0, HTTPStatus.SERVICE_UNAVAILABLE: 0}

    def filter(self, record: logging.LogRecord) -> bool:
        if (status := getattr(record, "status_code", 0)) not in self._last_second or record.exc_info:
            return True
        last, self._last_second[status] = self._last_second[status], int(record.created)
        return last != int(record.created)


class KeylessFormatter(logging.Formatter):
    """Masks secrets in log lines. We log none ourselves, but a caller may put a secret in a path that we quote."""

    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return mask(_SECRET_PART.sub("...", super().format(record)))
