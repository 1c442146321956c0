"""The pages of hosts and gaps."""

from inventory.views.access import admins_only, reviewers_may_post, reviewers_only
from inventory.views.forms import AgentField, host_names
from inventory.views.hosts import host_context

__all__ = ["AgentField", "admins_only", "host_context", "host_names", "reviewers_may_post", "reviewers_only"]
