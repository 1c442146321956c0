"""Ordering, filtering, paging, thinning and listing samples."""

from reliability.samples.cursors import OLDEST, CursorPage, cursor_at, page_of, position_at
from reliability.samples.filtering import by_capability, narrowed
from reliability.samples.items import as_item, with_names
from reliability.samples.ordering import Samples, between, newest_first, oldest_first
from reliability.samples.thinning import Stretch, stretches_of, stretches_of_domain

__all__ = [
    "OLDEST",
    "CursorPage", "Samples", "Stretch", "cursor_at", "position_at", "stretches_of", "stretches_of_domain",
    "as_item",
    "between", "by_capability",
    "narrowed",
    "newest_first",
    "oldest_first",
    "page_of",
    "with_names",
]
