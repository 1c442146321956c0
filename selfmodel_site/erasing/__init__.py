"""Erasing a text from everywhere that it is stored, and the admin log's page."""
