"""Erasing a text everywhere that it went, and the log of what admins did."""

from selfmodel_site.erasing.running import Preview, erase_text, preview_erasing
from selfmodel_site.erasing.spellings import Unwanted

__all__ = ["Preview", "Unwanted", "erase_text", "preview_erasing"]
