"""Taking and restoring backups."""

from selfmodel_site.backups.restoring import restore
from selfmodel_site.backups.saving import back_up

__all__ = ["back_up", "restore"]
