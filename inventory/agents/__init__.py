"""Agents, their API callers, and the lock that each write of an agent's data holds."""
