"""Domains and their samples: finding, listing, exporting and logging changes."""
