"""Opening a zip, with a limit on its unpacked size."""

import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from selfmodel_common.errors import InvalidRequest, TooLarge

if sys.version_info >= (3, 14):
    from zipfile import BadZipFile, ZipFile

    from compression.zstd import ZstdError
else:  # Inspect packs with zstd.
    from backports.zstd import ZstdError
    from backports.zstd.zipfile import BadZipFile, ZipFile

__all__ = ["ZipFile", "check_size", "opened_zip"]

MAX_UNPACKED = 100 * 1024 * 1024
_STORED, _DEFLATE, _ZSTD = 0, 8, 93  # Other methods are unpacked with no bound on memory.


@contextmanager
def opened_zip(file: IO[bytes]) -> Iterator[ZipFile]:
    try:
        with ZipFile(file) as archive:
            yield archive
    except (BadZipFile, EOFError, NotImplementedError, ZstdError, zlib.error) as error:
        raise InvalidRequest("This zip is cut short or damaged.") from error


def check_size(archive: ZipFile, names: Iterable[str]) -> None:
    """Refuse members that are too big or cannot be unpacked safely.

    The sizes that the zip states can be trusted, because a member is never read past its stated size.
    """
    members = [archive.getinfo(name) for name in names]
    if sum(member.file_size for member in members) > MAX_UNPACKED:
        raise TooLarge(f"This file unpacks to more than {MAX_UNPACKED // 1024**2} MB, which is the limit.")
    if any(member.flag_bits & 1 or member.compress_type not in (_STORED, _DEFLATE, _ZSTD) for member in members):
        raise InvalidRequest("This zip has a password, or is packed in an unusual way.")
