"""Agents, their API callers, and the lock that each write of an agent's data holds."""

from inventory.agents.callers import ApiRequest, Caller
from inventory.agents.creating import MAX_AGENT_NAME, ensure_agent
from inventory.agents.locking import writing

__all__ = ["MAX_AGENT_NAME", "ApiRequest", "Caller", "ensure_agent", "writing"]
