"""Watching domains for trouble, and telling people of it once."""
