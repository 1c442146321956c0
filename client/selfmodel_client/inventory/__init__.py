"""Surveying this host, reporting its gaps, and answering whether a capability can be used on it."""
