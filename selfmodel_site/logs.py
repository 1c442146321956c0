"""The log formatter, which masks keys and other secrets."""

import logging
import re

from selfmodel_common.shared.secret_shapes import mask

# The part of a key that the settings page does not show.
_SECRET_PART = re.compile(r"(?<=sm_[0-9a-f]{6})[0-9a-f]{8,}")


class KeylessFormatter(logging.Formatter):
    """Masks secrets in log lines. We log none ourselves, but a caller may put a secret in a path that we quote."""

    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return mask(_SECRET_PART.sub("...", super().format(record)))
