"""Surveying this host, and answering whether something can be used on it."""
