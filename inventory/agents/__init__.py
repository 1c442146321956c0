"""Agents and their API callers, and the locks, leases and pacing that govern writes to an agent's data."""
