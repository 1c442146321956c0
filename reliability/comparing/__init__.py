"""Comparing models, hosts, agents and runs, and the release gate."""
