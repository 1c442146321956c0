"""The site: its settings, accounts, server and commands."""

__version__ = "0.1.0"
