"""What people change, and the log of it."""

from reliability.corrections.changes import Signature, changing, log, named, quoted
from reliability.corrections.domains import follow_up, merge_domains, rename_domain, set_archived
from reliability.corrections.erasing import erase_samples
from reliability.corrections.lessons import (
    approve_lessons,
    reject_lessons,
    set_kept,
    set_pinned,
    set_retired,
    write_lesson,
)
from reliability.corrections.rewording import merge_lessons, reword_lesson, set_grouped
from reliability.corrections.snoozing import snooze
from reliability.corrections.voiding import set_voided

__all__ = [
    "Signature",
    "approve_lessons",
    "changing",
    "erase_samples",
    "follow_up",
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
    "snooze",
    "write_lesson",
]
