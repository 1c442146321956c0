"""People, their roles, and API keys."""

from selfmodel_site.accounts.administration import admins_only
from selfmodel_site.accounts.demo import add_demo_admin
from selfmodel_site.accounts.keys import Callers, issue_key
from selfmodel_site.accounts.people import has_admin, issue_setup_token

__all__ = ["Callers", "add_demo_admin", "admins_only", "has_admin", "issue_key", "issue_setup_token"]
