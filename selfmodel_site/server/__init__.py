"""What stands between a connection and a view: workers, middleware and error pages."""

from selfmodel_site.server.background import start_background
from selfmodel_site.server.worker import start_worker

__all__ = ["start_background", "start_worker"]
