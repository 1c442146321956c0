"""Agents, their API callers, and the lock that each write of an agent's data holds."""

from inventory.agents.callers import ApiRequest, Caller
from inventory.agents.configuring import configuration_of, configure_agent
from inventory.agents.creating import MAX_AGENT_NAME, checked_agent_name, ensure_agent, find_agent
from inventory.agents.locking import NO_AGENT, writing, writing_unless_busy
from inventory.agents.pacing import Pacer

__all__ = [
    "MAX_AGENT_NAME",
    "NO_AGENT",
    "ApiRequest",
    "Caller",
    "Pacer",
    "checked_agent_name",
    "configuration_of",
    "configure_agent",
    "ensure_agent",
    "find_agent",
    "writing",
    "writing_unless_busy",
]
