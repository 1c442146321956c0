"""Agents and their hosts, and what an agent can and cannot run on each host."""
