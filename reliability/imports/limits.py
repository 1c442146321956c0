"""Keeping an import within its agent's quota and the free disk. A row takes far more space stored than in a file."""

from collections.abc import Iterator

from inventory.agents.quota import charge, has_room, quota_text
from reliability.imports.reading import Reading
from reliability.imports.spool import Row
from reliability.models import Import
from reliability.recording.sizes import size_of_outcomes
from selfmodel_common.disk import measure_reusable, require_free_disk
from selfmodel_common.errors import TooMany


def batches_within_limits(job: Import, reading: Reading) -> Iterator[list[Row]]:
    """Yield the file's rows, unless they cannot all be stored. The server's own command is held to no quota."""
    size = counted = 0
    measure_reusable()
    for batch in reading.batches():
        require_free_disk()
        if job.has_file:
            # Repeats store nothing.
            fresh = len(batch) if any(row.outcome.amend for row in batch) else reading.preview.new - counted
            size += size_of_outcomes([row.outcome for row in batch]) * fresh // len(batch)
            counted = reading.preview.new
            if not has_room(job.lock_id, size):
                raise TooMany(
                    f"Its rows would take the agent past its daily quota of {quota_text()}. An admin can raise"
                    " SELFMODEL_DAILY_MB, or use the import_outcomes command."
                )
        yield batch
    charge(job.lock_id, size)
