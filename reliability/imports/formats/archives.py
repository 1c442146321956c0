"""Opening a zip, with a limit on its unpacked size."""

import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from selfmodel_common.errors import InvalidRequest, TooLarge
from selfmodel_common.shared.packing import MAX_UNPACKED

if sys.version_info >= (3, 14):
    from zipfile import BadZipFile, ZipFile, ZipInfo

    from compression.zstd import ZstdError
else:  # Inspect packs with zstd.
    from backports.zstd import ZstdError
    from backports.zstd.zipfile import BadZipFile, ZipFile, ZipInfo

__all__ = ["Allowance", "ZipFile", "ZipInfo", "opened_zip", "refusing_damage"]

_STORED, _DEFLATE, _ZSTD = 0, 8, 93  # Other methods are unpacked with no bound on memory.


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, NotImplementedError, ZstdError, zlib.error) as error:
        raise InvalidRequest("This zip is cut short or damaged.") from error


@contextmanager
def opened_zip(file: IO[bytes]) -> Iterator[ZipFile]:
    with refusing_damage(), ZipFile(file) as archive:
        yield archive


class Allowance:
    """What may still be unpacked from one upload. The zips within a zip share it."""

    def __init__(self) -> None:
        self._left = MAX_UNPACKED

    def take(self, members: Iterable[ZipInfo]) -> None:
        """Refuse members that are too big or cannot be unpacked safely.

        The sizes that the zip states can be trusted, because a member is never read past its stated size.
        """
        for member in members:
            self._left -= member.file_size
            if self._left < 0:
                raise TooLarge(f"This file unpacks to more than {MAX_UNPACKED // 1024**2} MB, which is the limit.")
            if member.flag_bits & 1 or member.compress_type not in (_STORED, _DEFLATE, _ZSTD):
                raise InvalidRequest("This zip has a password, or is packed in an unusual way.")
