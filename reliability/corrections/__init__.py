"""What people change, and the log of it."""

from reliability.corrections.domains import follow_up, merge_domains, rename_domain, set_archived
from reliability.corrections.erasing import erase_samples
from reliability.corrections.lessons import approve_lessons, merge_lessons, reword_lesson, set_pinned, set_retired
from reliability.corrections.log import Signature, quoted
from reliability.corrections.snoozing import snooze
from reliability.corrections.voiding import set_voided

__all__ = [
    "Signature",
    "approve_lessons",
    "erase_samples",
    "follow_up",
    "merge_domains",
    "merge_lessons",
    "quoted",
    "rename_domain",
    "reword_lesson",
    "set_archived",
    "set_pinned",
    "set_retired",
    "set_voided",
    "snooze",
]
