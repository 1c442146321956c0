"""Ordering, filtering, paging, thinning and listing samples."""

from reliability.samples.cursors import OLDEST, CursorPage, cursor_at, page_of, position_at
from reliability.samples.filtering import by_capability, narrowed
from reliability.samples.items import as_item, with_names
from reliability.samples.ordering import Samples, between, newest_first, oldest_first
from reliability.samples.thinning import (
    LONG_HISTORY,
    Stretch,
    forget_stretches,
    store_stretches,
    stretches_of,
    stretches_of_domain,
)

__all__ = [
    "LONG_HISTORY",
    "OLDEST",
    "CursorPage",
    "Samples",
    "Stretch",
    "as_item",
    "between",
    "by_capability",
    "cursor_at",
    "forget_stretches",
    "narrowed",
    "newest_first",
    "oldest_first",
    "page_of",
    "position_at",
    "store_stretches",
    "stretches_of",
    "stretches_of_domain",
    "with_names",
]
