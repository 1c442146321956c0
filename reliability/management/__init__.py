"""The reliability app's management commands."""
