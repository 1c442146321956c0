"""Importing files of results, and undoing an import."""
