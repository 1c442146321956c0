"""Erasing a text everywhere that it went, and the log of what admins did."""
