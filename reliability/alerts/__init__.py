"""Watching domains for trouble, and telling people about each incident once."""
