"""The pages of hosts and gaps."""

from inventory.views.access import reviewers_may_post, reviewers_only
from inventory.views.forms import AgentField, host_names
from inventory.views.hosts import host_context

__all__ = ["AgentField", "host_context", "host_names", "reviewers_may_post", "reviewers_only"]
