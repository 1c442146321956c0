"""Ordering, filtering, paging and listing samples."""

from reliability.samples.cursors import OLDEST, page_of
from reliability.samples.filtering import by_capability, narrowed
from reliability.samples.items import as_item, with_names
from reliability.samples.ordering import Samples, newest_first, oldest_first

__all__ = [
    "OLDEST",
    "Samples",
    "as_item",
    "by_capability",
    "narrowed",
    "newest_first",
    "oldest_first",
    "page_of",
    "with_names",
]
