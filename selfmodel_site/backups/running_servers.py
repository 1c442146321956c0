"""Telling whether a server is using the database. It would go on with the ids and rows that it has in memory."""

import time

from django.db import connection

from selfmodel_site.storage.sqlite_file import is_open_elsewhere, sqlite_file

_QUIET = 3  # Seconds. A server looks for background work every second.
# Being connected says nothing, since a pooler keeps its connections after the server has stopped.
_LAST_USE = """
    SELECT max(CASE state WHEN 'idle' THEN state_change ELSE clock_timestamp() END),
        clock_timestamp() - %s * interval '1 second'
    FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'
        AND query ~ '(inventory|reliability)_'"""


def is_in_use() -> bool:
    if connection.vendor == "sqlite":
        return is_open_elsewhere(sqlite_file())
    deadline = time.monotonic() + _QUIET + 1  # One that has just stopped falls quiet by then.
    while _was_used_lately():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.2)
    return False


def _was_used_lately() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(_LAST_USE, [_QUIET])
        [(last, since)] = cursor.fetchall()
    return last is not None and last > since
