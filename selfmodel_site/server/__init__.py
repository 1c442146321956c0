"""What stands between a connection and a view: workers, middleware and error pages."""

from selfmodel_site.server.background import start_background
from selfmodel_site.server.workers import run_workers

__all__ = ["run_workers", "start_background"]
