"""Upkeep of SQLite's file: giving free space back, and clearing the old copies of rows."""
