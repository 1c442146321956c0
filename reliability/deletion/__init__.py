"""What admins delete for good: domains, a host or an agent."""

from reliability.deletion.losses import Losses, losses_of_agent, losses_of_domains, losses_of_host
from reliability.deletion.starting import start_deleting_agent, start_deleting_domains, start_deleting_host

__all__ = [
    "Losses",
    "losses_of_agent",
    "losses_of_domains",
    "losses_of_host",
    "start_deleting_agent",
    "start_deleting_domains",
    "start_deleting_host",
]
