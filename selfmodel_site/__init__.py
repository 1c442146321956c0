"""The site: its settings, accounts, server and commands."""

from selfmodel_common.moved import keep_importable

__version__ = "0.1.0"

keep_importable(__name__, keys="selfmodel_site.accounts.keys")
