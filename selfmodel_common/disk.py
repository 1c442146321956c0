"""The reserve of free disk. Agents and imports may not use it, so an admin can still sign in, revoke and delete."""

import shutil

from django.conf import settings
from django.db import connection

from selfmodel_common.errors import Unavailable

_reusable = 0  # Bytes that deletions have freed inside SQLite's file, which new rows take before the file grows.


def is_disk_low() -> bool:
    """Ask the system afresh, which takes microseconds and no query. SQLite's log needs real room, so half must be."""
    reserve: float = settings.RESERVE_MB * 1024 * 1024
    try:
        return shutil.disk_usage(settings.DATA_DIR).free + min(_reusable, reserve / 2) < reserve
    except OSError:  # A server on PostgreSQL works on without its folder.
        return False


def require_free_disk() -> None:
    if is_disk_low():
        raise Unavailable("The server's disk is nearly full. Try again once an admin has made room.")


def measure_reusable() -> None:
    global _reusable
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
            [_reusable] = cursor.fetchone()
