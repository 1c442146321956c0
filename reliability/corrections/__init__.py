"""What people change, and the log of it."""

from reliability.corrections.changes import Signature, changing, hold, log, named, quoted, settled
from reliability.corrections.domains import (
    archive_all,
    follow_up,
    merge_domains,
    rename_domain,
    set_archived,
    start_merging,
)
from reliability.corrections.erasing import erase_samples
from reliability.corrections.jobs import (
    begin,
    finish,
    finish_if_quick,
    forget_corrections,
    has_deleted_lately,
    work_on_corrections,
)
from reliability.corrections.lessons import (
    approve_lessons,
    reject_lessons,
    set_kept,
    set_pinned,
    set_retired,
    write_lesson,
)
from reliability.corrections.rewording import (
    merge_lessons,
    reword_lesson,
    set_grouped,
    start_merging_lessons,
    start_rewording,
)
from reliability.corrections.snoozing import snooze
from reliability.corrections.voiding import set_voided, start_voiding

__all__ = [
    "Signature",
    "approve_lessons",
    "archive_all",
    "begin",
    "changing",
    "erase_samples",
    "finish",
    "finish_if_quick",
    "follow_up",
    "forget_corrections",
    "has_deleted_lately",
    "hold",
    "log",
    "merge_domains",
    "merge_lessons",
    "named",
    "quoted",
    "reject_lessons",
    "rename_domain",
    "reword_lesson",
    "set_archived",
    "set_grouped",
    "set_kept",
    "set_pinned",
    "set_retired",
    "set_voided",
    "settled",
    "snooze",
    "start_merging",
    "start_merging_lessons",
    "start_rewording",
    "start_voiding",
    "work_on_corrections",
    "write_lesson",
]
